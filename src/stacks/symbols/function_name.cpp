#include "stacks/symbols/function_name.hpp"

#include <string_view>

#include "base/kernel_names.hpp"

namespace warpglass {
namespace {

// Kernels' template arguments run to pages, and stacks repeat them frame after frame.
constexpr size_t kLongestName = 300;

std::string_view without_parameters(std::string_view name) {
  const size_t last = name.rfind(')');
  if (last == std::string_view::npos || name.find("::", last) != std::string_view::npos) {
    return name;
  }
  int depth = 0;
  for (size_t at = last; at > 0; --at) {
    depth += (name[at] == ')') - (name[at] == '(');
    if (depth == 0) {
      return name.substr(0, at);
    }
  }
  return name;
}

// Only a template's name has one: it ends at the last space outside all brackets.
std::string_view without_return_type(std::string_view name) {
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at < name.size() && name.ends_with('>'); ++at) {
    if (depth == 0 && name.substr(at).starts_with("operator")) {
      break;
    }
    depth += std::string_view("<({[").find(name[at]) != std::string_view::npos;
    depth -= std::string_view(">)}]").find(name[at]) != std::string_view::npos;
    if (depth == 0 && name[at] == ' ' && !name.substr(at).starts_with(" const::")) {
      start = at + 1;
    }
  }
  return name.substr(start);
}

}  // namespace

std::string function_name(const char* symbol) {
  const std::string_view whole = symbol;
  const bool is_mangled = whole.starts_with("_Z");
  size_t end = whole.find_first_of(is_mangled ? ".@" : "@");
  for (const std::string_view copy : {".cold", ".isra.", ".part.", ".constprop.", ".lto_priv."}) {
    end = std::min(end, whole.find(copy));
  }
  std::string name(whole.substr(0, end));
  if (is_mangled) {
    const std::string full = demangle(name);
    name = full == name ? short_kernel_name(name)
                        : std::string(without_return_type(without_parameters(full)));
  }
  return name.size() > kLongestName ? name.substr(0, kLongestName) + "..." : name;
}

}  // namespace warpglass
