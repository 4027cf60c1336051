// From the tallies of a launch's instructions to its metrics: counts, the footprint, and, with its
// measured time, how busy each unit was.
#pragma once

#include "report/estimates/estimate.hpp"
#include "report/estimates/launch_stepper.hpp"

namespace warpglass::stepper {

// With less of the time explained, what was guessed or left at its least may hold most of the work.
constexpr double kTimeAccountedFor = 0.4;
// A guess that needs more of the measured time is wrong. The model's own error reaches this far.
constexpr double kMostDemand = 1.15;

// The unit that is nearest its peak, where warps queue.
struct Bottleneck {
  double busy = 0;
  const char* stall = "not_selected";
  std::vector<double> uses;  // By each instruction.
};

struct LaunchMetrics {
  std::map<std::string, MetricValue> metrics;
  Bottleneck bottleneck;
  double warp_cycles = 0;  // That all warps together were resident for. 0 if it is not known.
  // Of the measured time, the share that the busiest unit would need, which may pass 1, and the
  // share that it or the waits of a lone warp explain.
  double demand = 0;
  double accounted = 0;
  // For totals that are unknown. Empty unless they fit the measured time.
  std::map<std::string, MetricValue> guesses;
};

LaunchMetrics launch_metrics(const EstimatedLaunch& launch, const Code& code,
                             const SteppedLaunch& stepped);

// A tally as the counters of its instruction, with whatever was guessed.
std::map<std::string, double> counts_of(const Tally& tally);

}  // namespace warpglass::stepper
