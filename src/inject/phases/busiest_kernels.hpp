// The time of the kernels on the timeline, which tells which are worth measuring.
#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace warpglass {

void follow_kernel_times();

// How many kernels have been traced.
uint64_t kernels_traced();

struct BusiestKernels {
  int64_t total_ns = 0;                        // Of all kernels.
  std::set<std::string, std::less<>> targets;  // As `target_of` writes them.
};

// Of those that began after `start_ns`, by CLOCK_MONOTONIC.
BusiestKernels busiest_kernels(int64_t start_ns);

}  // namespace warpglass
