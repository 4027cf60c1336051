// The time of a report's computing kernels by the module that launched them.
#pragma once

#include "analysis/ranks/summary.hpp"

namespace warpglass {

struct StreamModule {
  int64_t stream_id = 0;
  RankActivity module;
};

// Layers that are alike have one name, as in a breakdown, so a stream may have a name many times.
// Empty where the report has no modules.
std::vector<StreamModule> read_module_times(const Report& report);

}  // namespace warpglass
