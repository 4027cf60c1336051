// The rules about a launch's shape.
#include <algorithm>
#include <cmath>

#include "analysis/kernel/rules/rule_input.hpp"
#include "base/error.hpp"
#include "report/kernels/kernel_occupancy.hpp"

namespace warpglass {
namespace {

// Up to a third of an SM's warps seldom hide memory latency, and half of them mostly do.
constexpr double kLowOccupancyPercent = 34;
constexpr double kEnoughOccupancyPercent = 50;

}  // namespace

std::optional<RuleResult> small_grid(const KernelRuleInput& input) {
  const int64_t blocks = input.kernel.blocks();
  const int64_t sms = input.kernel.sm_count;
  // With no counters, the launch alone can still show it.
  if (100 * input.busiest() >= kHighUsePercent || blocks <= 0) {
    return std::nullopt;
  }
  const std::vector<Evidence> evidence = {{"blocks", blocks, ""}, {"sms", sms, ""}};
  constexpr double kMostSms = 0.8;
  if (blocks < kMostSms * sms) {
    return RuleResult{
        speedup_from(1, static_cast<double>(blocks) / sms, input.busiest()),
        text("The grid has {} block{} for {} SMs", blocks, blocks == 1 ? "" : "s", sms), evidence};
  }
  const double waves = input.number("launch__waves_per_multiprocessor");
  const double filled = waves * input.number("launch__occupancy");
  if (!input.is_latency_bound() || waves == 0 || waves > 0.5 || filled > kLowOccupancyPercent ||
      input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  return RuleResult{
      speedup_from(1, std::max(waves, filled / kEnoughOccupancyPercent), input.busiest()),
      text("The grid's {} blocks fill {:.0f}% of the GPU's warp slots", blocks, filled), evidence};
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
      {{"theoretical_occupancy", fit->percent, "%"}, {"limiter", fit->limiter, ""}}};
}

}  // namespace warpglass
