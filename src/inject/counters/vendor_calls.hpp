// Calls into the driver and CUPTI's profilers, which are looked up on first use.
#pragma once

#include <cuda.h>
#include <cupti_result.h>

#include <string>
#include <utility>

#include "inject/cuda/cupti_library.hpp"

namespace warpglass {

// Thrown when a measurement cannot be made. It never leaves the counters' callback.
struct Refusal {
  std::string reason;  // Follows "not measured, because".
  std::string remedy;  // Set where no later measurement on this device can work either.
};

// For tidying up, where a failure changes nothing. Returns whether it worked.
bool attempt(const auto& body) {
  try {
    body();
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

void* find_function(void* library, const char* name);
void check(CUresult result, const char* name);
void check(CUptiResult result, const char* name);
// Its gpu_key().
uint32_t key_of(CUdevice device);

// The second macro lets cuda.h turn a name into that of its current version.
#define WARPGLASS_FUNCTION_AS(library, name)                                                      \
  [] {                                                                                            \
    static const auto found = reinterpret_cast<decltype(&(name))>(find_function(library, #name)); \
    return found;                                                                                 \
  }()
#define WARPGLASS_FUNCTION(library, name) WARPGLASS_FUNCTION_AS(library, name)

// These two give the call's result.
#define TRY_DRIVER(name, ...) WARPGLASS_FUNCTION(cupti.driver, name)(__VA_ARGS__)
#define TRY_CUPTI(name, ...) WARPGLASS_FUNCTION(cupti.handle, name)(__VA_ARGS__)

#define DRIVER(name, ...) check(TRY_DRIVER(name, __VA_ARGS__), #name)

// Builds a call's parameters, makes the call, and gives them back with the results filled in.
#define CUPTI_SIZED(name, type, size, ...)      \
  [&] {                                         \
    type params{__VA_ARGS__};                   \
    *reinterpret_cast<size_t*>(&params) = size; \
    check(TRY_CUPTI(name, &params), #name);     \
    return params;                              \
  }()
#define CUPTI(name, type, ...) CUPTI_SIZED(name, type, type##_STRUCT_SIZE, __VA_ARGS__)

}  // namespace warpglass
