// Which kernels are worth measuring with counters.
#pragma once

#include "analysis/timeline/timeline.hpp"

namespace warpglass {

// The full names of those whose speed decides the wall time, the most important first. Collectives
// are left out, since their time is their peers' too.
std::vector<std::string> decisive_kernels(const Analysis& analysis);
// For a user who wants counters though none is decisive.
std::vector<std::string> longest_kernels(const Analysis& analysis);

// The share of the steady state in which the busiest GPU works.
double busy_share(const Analysis& analysis);

// For a recording by `diagnose`: says which such kernels lack counters, and how to get them.
void note_missing_counters(const Timeline& timeline, Analysis& analysis);

}  // namespace warpglass
