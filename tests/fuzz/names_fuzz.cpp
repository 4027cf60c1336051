// Instruments: base/kernel_names.cpp stacks/symbols/function_name.cpp
// Instruments: report/kernels/display_name.cpp base/words.cpp
#include <simdjson.h>

#include "base/kernel_names.hpp"
#include "nvidia/kernel_classes.hpp"
#include "nvidia/launch_filter.hpp"
#include "report/kernels/display_name.hpp"
#include "stacks/symbols/function_name.hpp"
#include "target.hpp"
#include "ui/text/terminal.hpp"

void warpglass::fuzz(std::string_view input) {
  const std::string name = demangle(input);
  const std::string shown = printable(display_name(name, short_kernel_name(name)));
  const size_t width = input.size() % kScreenColumns + 1;
  if (display_width(pad(shown, width)) != width && simdjson::validate_utf8(shown)) {
    throw std::logic_error("a padded name does not fill its column");
  }
  wrap(name);
  function_name(std::string(input).c_str());
  is_collective(input);
  posix_expression(input);
}
