// Calls into libnvidia-ml by name.
#pragma once

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

namespace warpglass {

// Null where the library or the function is missing, as it is in an older driver.
void* nvml_symbol(const char* name);

template <class... Args>
nvmlReturn_t call_nvml(const char* name, Args... arguments) {
  const auto function = reinterpret_cast<nvmlReturn_t (*)(Args...)>(nvml_symbol(name));
  return function != nullptr ? function(arguments...) : NVML_ERROR_FUNCTION_NOT_FOUND;
}

}  // namespace warpglass
