// What sort of work a kernel does, as far as its name tells.
#pragma once

#include <string_view>

namespace warpglass {

// Whether the name, in lower case, holds one of the words, which spaces separate.
bool has_word(std::string_view name, std::string_view words);

// communication, attention, convolution, products, normalization, reduction, indexing, elementwise
// or other.
std::string_view kernel_kind(std::string_view name);

}  // namespace warpglass
