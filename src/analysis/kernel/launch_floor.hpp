// The floor of a launch that was measured or estimated: the FLOPs that it executes, or the distinct
// bytes that it touches, at attainable rates. DRAM traffic is not the work: a kernel that reads its
// input three times has three times too much.
#pragma once

#include "report/kernels/measured_kernel.hpp"

namespace warpglass {

// Tuned programs seldom come nearer than this to rates that only the best kernels attain.
constexpr double kNearFloor = 1.3;

constexpr const char* kFootprintBytes =
    "derived__footprint_bytes_read + derived__footprint_bytes_written";

struct LaunchFloor {
  double ns = 0;  // The larger of the next two, no less than a launch and no more than it took.
  double memory_ns = 0;
  double compute_ns = 0;
  // Few kernels get L2's full rate, so this has one between L2's and DRAM's.
  double usual_ns = 0;
  // Otherwise its addresses depend on data. The bytes are then those that it asked for or moved,
  // and a fix may get below this floor.
  bool is_sure = false;
};

// Of all SMs together. Zero if the clock is unknown.
double sm_cycles_per_second(const MeasuredKernel& kernel);

std::optional<LaunchFloor> launch_floor(const MeasuredKernel& kernel);

}  // namespace warpglass
