#include "report/estimates/fitted_launch.hpp"

#include <algorithm>
#include <cmath>

namespace warpglass::stepper {
namespace {

bool has_any(const SteppedLaunch& stepped, double Tally::* count) {
  return std::ranges::any_of(stepped.tallies, [&](const Tally& each) { return each.*count > 0; });
}

// A sector of local memory holds one word of eight lanes. This is how many it takes if each lane
// picks a place in its stack at random.
double scattered_sectors(int64_t stack_bytes, int access_bytes) {
  constexpr int kWordBytes = 4;
  constexpr int kSectorLanes = kSectorBytes / kWordBytes;
  const double places = std::max(1.0, 1.0 * stack_bytes / std::max(kWordBytes, access_bytes));
  return places * (1 - std::pow(1 - 1 / places, kSectorLanes));
}

// `share` runs from 0, where a warp's lanes have one index, to 1, where each has its own.
FittedLaunch with_local_scatter(const EstimatedLaunch& launch, const Code& code,
                                SteppedLaunch stepped, double share) {
  for (Index at = 0; at < code.size(); ++at) {
    Tally& tally = stepped.tallies[at];
    const double more =
        share * tally.unplaced_local_sectors *
        (scattered_sectors(launch.kernel.local_bytes_per_thread, code[at].access_bytes) - 1);
    tally.local_sectors += more;
    tally.lines += more * kSectorBytes / kLineBytes;
  }
  LaunchMetrics totals = launch_metrics(launch, code, stepped);
  return {std::move(stepped), std::move(totals)};
}

}  // namespace

FittedLaunch fit_launch(const EstimatedLaunch& launch, const Code& code, Launch shape) {
  const auto step = [&] {
    FittedLaunch fit{step_launch(code, shape)};
    fit.totals = launch_metrics(launch, code, fit.stepped);
    return fit;
  };
  FittedLaunch fit = step();
  if (fit.totals.demand > kMostDemand && has_any(fit.stepped, &Tally::guessed_executions)) {
    shape.skips_unsure_arithmetic = true;
    return step();
  }
  // A kernel whose time nothing else explains has lanes that index local memory apart.
  constexpr double kExplained = 0.6;
  if (fit.totals.demand == 0 || fit.totals.accounted >= kExplained ||
      !has_any(fit.stepped, &Tally::unplaced_local_sectors)) {
    return fit;
  }
  FittedLaunch scattered = with_local_scatter(launch, code, fit.stepped, 1);
  if (scattered.totals.demand <= 1) {
    return scattered;
  }
  const double share = (1 - fit.totals.demand) / (scattered.totals.demand - fit.totals.demand);
  return with_local_scatter(launch, code, std::move(fit.stepped), share);
}

}  // namespace warpglass::stepper
