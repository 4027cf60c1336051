// Calls into the CUPTI that has the counter libraries beside it.
#pragma once

#include <cupti_result.h>

namespace warpglass {

CUptiResult try_cupti(const char* function, void* parameters);

// Calls `function` with a `Params` of these fields, has `check` judge the result, and gives the
// parameters back with the results filled in.
#define CHECKED_CUPTI_CALL(check, function, Params, ...)            \
  [&] {                                                             \
    Params params{.structSize = Params##_STRUCT_SIZE, __VA_ARGS__}; \
    check(#function, try_cupti(#function, &params));                \
    return params;                                                  \
  }()

// For calls that use a GPU. Fails with the remedy, where one is known.
void check_cupti(const char* function, CUptiResult result);

#define CUPTI_CALL(...) CHECKED_CUPTI_CALL(check_cupti, __VA_ARGS__)
#define PM_CALL(name, ...) \
  CUPTI_CALL(cuptiPmSampling##name, CUpti_PmSampling_##name##_Params, __VA_ARGS__)

}  // namespace warpglass
