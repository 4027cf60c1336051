// The rules about a launch's shape.
#include <algorithm>
#include <cmath>

#include "analysis/kernel/rules/rule_input.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "report/kernels/kernel_occupancy.hpp"

namespace warpglass {
namespace {

// Up to a third of an SM's warps seldom hide memory latency, and half of them mostly do.
constexpr double kLowOccupancyPercent = 34;
constexpr double kEnoughOccupancyPercent = 50;

// Names the amount of the limiting resource with which enough warps would fit.
std::string occupancy_advice(const MeasuredKernel& kernel, const std::string& limiter) {
  const std::optional<KernelOccupancy> occupancy = kernel_occupancy(kernel);
  for (const OccupancyCurve& curve : occupancy->curves) {
    int64_t most = 0;
    for (const OccupancyCurve::Point& point : curve.points) {
      most = point.percent >= kEnoughOccupancyPercent ? std::max(most, point.amount) : most;
    }
    if (curve.resource == limiter && most > 0 && curve.unit == "register") {
      return text(
          "Use at most {} registers a thread, not {}: set __launch_bounds__ or __maxnreg__.", most,
          curve.current);
    }
    if (curve.resource == limiter && most > 0) {
      return text("Use at most {} of shared memory a block, not {}, or give a block more threads.",
                  format_bytes(most), format_bytes(curve.current));
    }
  }
  return "";
}

}  // namespace

std::optional<RuleResult> small_grid(const KernelRuleInput& input) {
  const int64_t blocks = input.kernel.blocks();
  const int64_t sms = input.kernel.sm_count;
  // With no counters, the launch alone can still show it.
  if (100 * input.busiest() >= kHighUsePercent || blocks <= 0) {
    return std::nullopt;
  }
  const bool leaves_sms = input.leaves_sms_idle();
  const double waves = input.number("launch__waves_per_multiprocessor");
  const double filled = 100 * input.filled_slots();
  if (!leaves_sms && (!input.is_latency_bound() || waves == 0 || waves > 0.5 ||
                      filled > kLowOccupancyPercent || input.is_tensor_pipeline())) {
    return std::nullopt;
  }
  // One block for each SM seldom hides latency, so the grid grows until enough warps run. Only
  // counters can show where a unit would stop that.
  const double of_sms = static_cast<double>(blocks) / sms;
  const bool can_fill = waves > 0 && input.verdict.sm_percent && !input.is_tensor_pipeline();
  const double remaining = can_fill ? std::max(waves, filled / kEnoughOccupancyPercent) : of_sms;
  const std::string wanted = format_count(std::llround(blocks / remaining));
  // More blocks make no fewer requests of L2.
  const double l2_busy = std::max(input.busy("lts__throughput"), input.hottest_atomics());
  return with_room(
      std::max(input.issue_busy(), l2_busy),
      {speedup_from(1, remaining, std::max(input.busiest(), l2_busy)),
       leaves_sms
           ? text("The grid has {} for {} SMs", format_counted(blocks, "block"), sms)
           : text("The grid's {} blocks fill {:.0f}% of the GPU's warp slots", blocks, filled),
       {{"blocks", blocks, ""}, {"sms", sms, ""}},
       nullptr,
       text(
           "Split the work into {} blocks or more, by sharing each thread's loop among several, or "
           "run such kernels side by side in streams.",
           wanted),
       text("Launch {} programs or more: use smaller block sizes, or split the work along another "
            "axis too.",
            wanted)});
}

std::optional<RuleResult> tail_wave(const KernelRuleInput& input) {
  const double waves = input.number("launch__waves_per_multiprocessor");
  const double active = input.number("sm__cycles_active.avg / sm__cycles_active.max");
  if (waves <= 1 || active == 0) {
    return std::nullopt;
  }
  // Blocks of the last wave may run faster for having an SM to themselves, so arithmetic gives
  // only an upper bound. SMs must also be seen to idle.
  constexpr double kClearlyIdle = 0.8;
  const double used = std::max(waves / std::ceil(waves), active);
  if (used > kClearlyIdle) {
    return std::nullopt;
  }
  return RuleResult{speedup_from(1, used, input.busiest()),
                    text("The grid is {:.2f} waves, and SMs idle for {:.0f}% of the time", waves,
                         100 - 100 * active),
                    {{"waves", waves, ""}, {"sm_idle", 100 - 100 * active, "%"}}};
}

std::optional<RuleResult> low_occupancy(const KernelRuleInput& input) {
  const std::optional<Occupancy> fit = theoretical_occupancy(input.kernel);
  if (!fit || !input.is_latency_bound() || fit->percent > kLowOccupancyPercent ||
      input.number("launch__waves_per_multiprocessor") <= 1 || input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  return RuleResult{
      speedup_from(1, fit->percent / kEnoughOccupancyPercent, input.busiest()),
      text("Theoretical occupancy is {:.3g}%, limited by {}", fit->percent, fit->limiter),
      {{"theoretical_occupancy", fit->percent, "%"}, {"limiter", fit->limiter, ""}},
      nullptr,
      occupancy_advice(input.kernel, fit->limiter)};
}

}  // namespace warpglass
