// The three forms of a kernel's name: mangled, full and short.
#pragma once

#include <string>
#include <string_view>

namespace warpglass {

// A name that is not mangled comes back as it is.
std::string demangle(std::string_view name);

// The function's own name: "void ns::scale<float>(float*)" gives "scale".
std::string short_kernel_name(std::string_view full_name);

}  // namespace warpglass
