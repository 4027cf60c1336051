// What a kernel's warps wait for.
#pragma once

#include "report/kernels/measured_kernel.hpp"

namespace warpglass {

struct StallShare {
  std::string reason;
  std::string title;
  std::string group;
  double share = 0;  // Of all warps' cycles, from 0 to 1.
};

// The largest first. They come from the exact counters where a report has those, and otherwise from
// PC samples, which take one pass instead of six.
std::vector<StallShare> stall_shares(const MeasuredKernel& kernel);

}  // namespace warpglass
