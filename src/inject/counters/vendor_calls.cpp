#include "inject/counters/vendor_calls.hpp"

#include <dlfcn.h>

#include "nvidia/counter_refusals.hpp"
#include "nvidia/gpu_key.hpp"

namespace warpglass {

void* find_function(void* library, const char* name) {
  void* function = dlsym(library, name);
  if (function == nullptr) {
    throw Refusal{std::string("this driver or CUPTI lacks ") + name};
  }
  return function;
}

void check(CUresult result, const char* name) {
  if (result != CUDA_SUCCESS) {
    const char* error = nullptr;
    TRY_DRIVER(cuGetErrorName, result, &error);
    throw Refusal{std::string(name) + " failed with " + (error != nullptr ? error : "an error")};
  }
}

void check(CUptiResult result, const char* name) {
  if (result == CUPTI_SUCCESS) {
    return;
  }
  if (const CounterRefusal* known = counter_refusal(result)) {
    throw Refusal{known->reason, known->remedy};
  }
  throw Refusal{std::string(name) + " failed with " + describe(result)};
}

uint32_t key_of(CUdevice device) {
  CUuuid uuid{};
  DRIVER(cuDeviceGetUuid, &uuid, device);
  return gpu_key(std::span(uuid.bytes));
}

}  // namespace warpglass
