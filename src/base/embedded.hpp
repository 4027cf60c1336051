// Files compiled into the program by warpglass_embed() in cmake/modules.cmake.
#pragma once

#include <span>
#include <string_view>

namespace warpglass {

struct EmbeddedFile {
  std::string_view name;  // Relative to the embedded folder.
  std::string_view text;
};

}  // namespace warpglass
