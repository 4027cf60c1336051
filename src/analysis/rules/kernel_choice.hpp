// Which kernels are worth measuring with counters.
#pragma once

#include "analysis/timeline/timeline.hpp"

namespace warpglass {

// The share of the steady state in which the busiest GPU works.
double busy_share(const Analysis& analysis);

// For a recording by `diagnose`: says which kernels that matter lack counters, and how to get them.
void note_missing_counters(const Timeline& timeline, Analysis& analysis);

}  // namespace warpglass
