// How much of a kernel's recorded time is CUPTI's own.
//
// To time kernels that may overlap, CUPTI adds code that every warp runs. That lengthens a kernel
// whose SMs are busy issuing instructions, and hides in one that waits for DRAM or for its blocks
// to be handed out. A timeline has no counters to tell these apart, so the estimate goes by the
// cycles that an SM spent on each warp. The constants are from an H100.
#pragma once

#include "journal/gpu_records.hpp"

namespace warpglass {

// `recorded_ns` less the result never falls as `recorded_ns` grows. The result is 0 on GPUs other
// than Hopper: older ones hand out blocks at rates that were not measured, and newer ones can
// trace in hardware.
int64_t kernel_slowdown_ns(const DeviceRecord& device, const KernelRecord& kernel,
                           int64_t recorded_ns);

}  // namespace warpglass
