// The rates that well-written kernels attain, which are less than a data sheet's.
#pragma once

#include "analysis/timeline/timeline.hpp"
#include "nvidia/peak_rates.hpp"

namespace warpglass {

// Shares of the peak. An H100 reads at 3.12 of 3.35 TB/s, and multiplies bf16 at 798 of 989
// TFLOP/s. Other chips and types are taken to be alike.
constexpr double kAttainedMemoryShare = 0.93;
constexpr double kAttainedComputeShare = 0.81;

// A library's matmul of a well-formed problem usually gets this share of the attainable rate.
constexpr double kLibraryEfficiency = 0.85;

// An empty kernel runs for about this long.
constexpr double kLaunchFloorNs = 1000;

// For each of the timeline's devices, at the clock that was recorded during `time`.
std::vector<PeakRates> attainable_rates(const Database& report, const Timeline& timeline,
                                        const IntervalSet& time);

// For each of the timeline's devices. Only their ratios mean something, and those need no clock.
std::vector<PeakRates> relative_rates(const Database& report, const Timeline& timeline);

// How many times as fast float32 matmuls are on tensor cores: in TF32 or, on a chip with none, in
// float16. It is 1 where that is not known.
double tensor_gain(const PeakRates& rates);

// Zero where the rate is unknown.
inline double time_at(double amount, double per_second) {
  return per_second > 0 ? amount / per_second * 1e9 : 0;
}

}  // namespace warpglass
