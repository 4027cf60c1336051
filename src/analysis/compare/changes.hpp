// The parts of a comparison. Each side has one run or more.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace warpglass {

using Runs = std::span<const RunSummary>;

// The run whose steady time is in the middle speaks for a set's findings.
const Analysis& typical_of(Runs runs);

// Sets the verdict and the times, for runs that have a timeline.
void compare_times(Runs before, Runs after, Comparison& comparison);

void add_tables(Runs before, Runs after, Comparison& comparison);

}  // namespace warpglass
