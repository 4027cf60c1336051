// Which of the timeline's launches each measured kernel stands for: those of its name and launch
// configuration that take about as long. One configuration often serves problems of many shapes,
// and the counters of one say nothing about the others.
#pragma once

#include "analysis/timeline/timeline.hpp"
#include "report/kernels/measured_kernel.hpp"

namespace warpglass {

// For each operation, the index of its kernel in `measured`, or kNone.
std::vector<Index> match_launches(const Timeline& timeline,
                                  const std::vector<MeasuredKernel>& measured);

}  // namespace warpglass
