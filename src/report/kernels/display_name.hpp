// A kernel's name for people: short, and yet telling instances of one template apart.
#pragma once

#include <string>
#include <string_view>

namespace warpglass {

// With its template arguments where they are short, and otherwise with the one that says most:
// `copy<float, 4>`, `vectorized_elementwise_kernel<GeluCUDAKernelImpl>`.
std::string display_name(std::string_view name, std::string_view short_name);

}  // namespace warpglass
