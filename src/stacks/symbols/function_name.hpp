// Functions as a stack shows them.
#pragma once

#include <string>

namespace warpglass {

// The qualified name, without return type, parameters, symbol version or the suffix of a
// compiler's copy: "_ZN2ns4workIiEEvT_.isra.0" gives "ns::work<int>".
std::string function_name(const char* symbol);

}  // namespace warpglass
