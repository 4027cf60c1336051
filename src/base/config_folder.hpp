// Where users keep their own statistics and sections.
#pragma once

#include <cstdlib>

#include "base/files.hpp"

namespace warpglass {

// ~/.config/warpglass/`name`, or the same under XDG_CONFIG_HOME. Empty unless it is a folder.
inline std::optional<Path> config_folder(const char* name) {
  const char* config = std::getenv("XDG_CONFIG_HOME");
  const char* home = std::getenv("HOME");
  const Path base = config && *config ? config : home && *home ? Path(home) / ".config" : "";
  const Path folder = base / "warpglass" / name;
  std::error_code ignored;
  return !base.empty() && is_directory(folder, ignored) ? std::optional(folder) : std::nullopt;
}

}  // namespace warpglass
