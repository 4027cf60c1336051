#include "report/store/engine_text.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace warpglass {

std::string as_utf8(std::string_view bytes) {
  std::string valid;
  fmt::detail::for_each_codepoint(bytes, [&](uint32_t code_point, fmt::string_view piece) {
    if (code_point == fmt::detail::invalid_code_point) {
      valid += "\uFFFD";
    } else {
      valid.append(piece.data(), piece.size());
    }
    return true;
  });
  return valid;
}

Path engine_scratch_parent() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen ? chosen : "";
  // It takes what follows a question mark for the query of a URL.
  return folder.find('?') == std::string::npos && as_utf8(folder) == folder ? folder : "/tmp";
}

}  // namespace warpglass
