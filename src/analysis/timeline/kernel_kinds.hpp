// What sort of work a kernel does, as far as its name tells.
#pragma once

#include <string_view>

namespace warpglass {

// communication, attention, convolution, products, normalization, reduction, indexing, elementwise
// or other.
std::string_view kernel_kind(std::string_view name);

}  // namespace warpglass
