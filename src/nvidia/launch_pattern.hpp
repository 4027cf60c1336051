// Finds a loop in a sequence of launches. The collector uses this too, so it needs only libc.
//
// A kernel that runs once a step recurs after a steady number of launches: the step's length.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace warpglass {

constexpr int32_t kLeastSteps = 3;
// A loop that covers nearly as much as the best one may win by having longer steps.
constexpr double kNearlyAsGood = 0.85;

// Steps may differ by a tenth of their launches.
inline bool is_about(int64_t launches, int64_t usual) {
  return std::abs(launches - usual) <= usual / 10;
}

struct LaunchPattern {
  int32_t kernel = 0;  // It begins each step.
  int32_t period = 0;  // In launches.
  int32_t matches = 0;
  // Where the kernel begins the first such step, and where it ends the last.
  int32_t first_match = -1;
  int32_t last_match = -1;
};

// `launches` holds kernels' numbers, all below `kernels`. The loop must cover that share of them.
inline std::optional<LaunchPattern> find_launch_pattern(std::span<const int32_t> launches,
                                                        size_t kernels, double least_coverage) {
  struct Recurrence : LaunchPattern {
    int32_t last = -1;
    int32_t votes = 0;
  };
  if (launches.empty()) {
    return std::nullopt;
  }
  std::vector<Recurrence> found(kernels);
  const auto for_each_recurrence = [&](const auto& visit) {
    std::ranges::for_each(found, [](Recurrence& each) { each.last = -1; });
    for (int32_t at = 0; at < std::ssize(launches); ++at) {
      Recurrence& each = found[launches[at]];
      each.kernel = launches[at];
      if (const int32_t last = std::exchange(each.last, at); last >= 0) {
        visit(each, last, at - last);
      }
    }
  };
  for_each_recurrence([](Recurrence& each, int32_t, int32_t distance) {  // A majority vote.
    each.period = each.votes == 0 ? distance : each.period;
    each.votes += is_about(distance, each.period) ? 1 : -1;
  });
  for_each_recurrence([](Recurrence& each, int32_t last, int32_t distance) {
    if (is_about(distance, each.period)) {
      each.first_match = each.matches++ == 0 ? last : each.first_match;
      each.last_match = last + distance;
    }
  });
  const auto coverage = [&](const Recurrence& each) {
    const double steps = each.matches + 1;
    return steps < kLeastSteps ? 0 : steps * each.period / static_cast<double>(launches.size());
  };
  const double least =
      std::max(least_coverage,
               kNearlyAsGood * std::min(1.0, coverage(std::ranges::max(found, {}, coverage))));
  const Recurrence best = std::ranges::max(found, {}, [&](const Recurrence& each) {
    return std::tuple(coverage(each) >= least, each.period, -each.first_match);
  });
  return coverage(best) >= least ? std::optional<LaunchPattern>(best) : std::nullopt;
}

}  // namespace warpglass
