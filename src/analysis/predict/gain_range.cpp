#include "analysis/predict/gain_range.hpp"

#include <algorithm>
#include <cmath>

namespace warpglass {
namespace {

constexpr double kWidestRange = 2;
// The powers of the speed-up by which it may be off. For a small gain, they are shares of it.
constexpr double kSimulationPower = 0.3;
constexpr double kCountersPower = 0.5;
// After a large gain, the time is that of work which the simulation left as it was measured.
constexpr double kLargestSimulationMiss = 1.25;

// Zero unless the first is the longer.
double log_ratio(double longer_ns, double shorter_ns) {
  return std::max(0.0, std::log(std::max(1.0, longer_ns) / std::max(1.0, shorter_ns)));
}

Doubt either_way(double log_factor) { return Doubt{.worse = log_factor}.both_ways(); }

}  // namespace

Doubt Doubt::both_ways() const {
  const double larger = std::max(better, worse);
  return {larger, larger};
}

Doubt doubt_of_cases(double likely_ns, double one_ns, double other_ns) {
  return {log_ratio(likely_ns, std::min(one_ns, other_ns)),
          log_ratio(std::max(one_ns, other_ns), likely_ns)};
}

Doubt doubt_of_simulation(double speedup) {
  return either_way(
      std::min(kSimulationPower * std::log(speedup), std::log(kLargestSimulationMiss)));
}

Doubt doubt_of_counters(double speedup) { return either_way(kCountersPower * std::log(speedup)); }

Doubt doubt_of_steps(double speedup, double lower_quartile_ns, double upper_quartile_ns) {
  return either_way(log_ratio(upper_quartile_ns, lower_quartile_ns) / 2 *
                    std::min(1.0, speedup - 1));
}

Estimate range_within(const Estimate& limits, std::initializer_list<Doubt> doubts) {
  Doubt all;
  for (const Doubt& doubt : doubts) {
    all = {std::hypot(all.better, doubt.better), std::hypot(all.worse, doubt.worse)};
  }
  const double likely_ns = limits.likely_ns;
  all = {std::min(all.better, log_ratio(likely_ns, limits.best_ns)),
         std::min(all.worse, log_ratio(limits.worst_ns, likely_ns))};
  // Each side has half of the width, and what the other does not need.
  const double width = std::log(kWidestRange);
  const auto kept = [&](double side, double other) {
    return std::min(side, std::max(width / 2, width - other));
  };
  return {likely_ns / std::exp(kept(all.better, all.worse)), likely_ns,
          likely_ns * std::exp(kept(all.worse, all.better))};
}

}  // namespace warpglass
