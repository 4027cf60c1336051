// Calls into the CUPTI that has the counter libraries beside it.
#pragma once

#include <cupti_result.h>

namespace warpglass {

CUptiResult try_cupti(const char* function, void* parameters);
// Fails with the remedy, where one is known.
void check_cupti(const char* function, CUptiResult result);

// Calls FUNCTION with a PARAMS of these fields, and gives it back with the results filled in.
#define CUPTI_CALL(function, Params, ...)                           \
  [&] {                                                             \
    Params params{.structSize = Params##_STRUCT_SIZE, __VA_ARGS__}; \
    check_cupti(#function, try_cupti(#function, &params));          \
    return params;                                                  \
  }()

#define PM_CALL(name, ...) \
  CUPTI_CALL(cuptiPmSampling##name, CUpti_PmSampling_##name##_Params, __VA_ARGS__)

}  // namespace warpglass
