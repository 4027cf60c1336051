// A process's latest launches, and the loop that it is in now. It does not care how the launches
// are seen. The collector uses this, so it needs only libc.
#pragma once

#include <numeric>
#include <unordered_map>

#include "nvidia/launch_pattern.hpp"

namespace warpglass {

struct RunningLoop {
  uint64_t kernel = 0;  // It begins each step.
  int64_t step_launches = 0;
  int64_t steps = 0;
  int64_t start_ns = 0;
  // Without its few slowest steps: one slow layer at start-up does not make a loop long.
  int64_t length_ns = 0;

  int64_t launches() const { return steps * step_launches; }
  int64_t step_ns() const { return length_ns / steps; }
};

class LaunchHistory {
 public:
  // `kernel` is any number that is the same for all its launches.
  void add(uint64_t kernel, int64_t now_ns) {
    if (launches_.size() == kMostLaunches) {
      launches_.erase(launches_.begin(), launches_.begin() + kMostLaunches / 2);
      times_ns_.erase(times_ns_.begin(), times_ns_.begin() + kMostLaunches / 2);
    }
    auto known = numbers_.find(kernel);
    if (known == numbers_.end() && kernels_.size() < kMostKernels) {
      known = numbers_.emplace(kernel, kernels_.size()).first;
      kernels_.push_back(kernel);
    }
    launches_.push_back(known != numbers_.end() ? known->second : 0);
    times_ns_.push_back(now_ns);
  }

  // The host was held until the GPU had caught up, which is time that the loop really takes.
  void add_wait(int64_t waited_ns) {
    waited_ns_ += waited_ns;
    ++waits_;
  }

  int64_t size() const { return std::ssize(launches_); }

  // The loop that fills the longest stretch up to now.
  std::optional<RunningLoop> running_loop() const {
    // A kernel of the backward pass alone recurs through two thirds of a step.
    constexpr double kLeastCoverage = 0.9;
    for (int64_t count = size(); count > kLeastSteps; count /= 2) {
      const auto latest = std::span(launches_).last(count);
      const auto pattern = find_launch_pattern(latest, kernels_.size(), kLeastCoverage);
      if (pattern && count - pattern->last_match <= 2 * int64_t{pattern->period}) {
        return loop_of(*pattern, size() - count);
      }
    }
    return std::nullopt;
  }

  // The mean of the shorter half of the times between the launches since `start_ns`.
  int64_t issue_ns(int64_t start_ns) const {
    std::vector<int64_t> gaps(std::ranges::lower_bound(times_ns_, start_ns), times_ns_.end());
    if (gaps.size() < 2) {
      return 0;
    }
    std::adjacent_difference(gaps.begin(), gaps.end(), gaps.begin());
    gaps.erase(gaps.begin());
    const auto middle = gaps.begin() + (std::ssize(gaps) + 1) / 2;
    std::nth_element(gaps.begin(), middle, gaps.end());
    return std::accumulate(gaps.begin(), middle, int64_t{0}) / (middle - gaps.begin());
  }

 private:
  static constexpr size_t kMostLaunches = 1 << 18;
  // A program that builds a graph for each step has no end of them.
  static constexpr size_t kMostKernels = 1 << 14;
  static constexpr int64_t kSlowSteps = 3;

  RunningLoop loop_of(const LaunchPattern& pattern, int64_t offset) const {
    std::vector<int64_t> steps_ns;
    int64_t last = offset + pattern.first_match;
    for (int64_t at = last + 1; at <= offset + pattern.last_match; ++at) {
      if (launches_[at] == pattern.kernel) {
        steps_ns.push_back(times_ns_[at] - times_ns_[std::exchange(last, at)]);
      }
    }
    const int64_t slow = std::min(kSlowSteps + waits_, std::ssize(steps_ns) / 2);
    const auto usual_end = steps_ns.end() - slow;
    std::nth_element(steps_ns.begin(), usual_end, steps_ns.end());
    const double usual_ns = std::accumulate(steps_ns.begin(), usual_end, 0.0) /
                            static_cast<double>(usual_end - steps_ns.begin());
    const int64_t launches = pattern.last_match - pattern.first_match;
    const int64_t start_ns = times_ns_[offset + pattern.first_match];
    return {.kernel = kernels_[pattern.kernel],
            .step_launches = (launches + std::ssize(steps_ns) / 2) / std::ssize(steps_ns),
            .steps = std::ssize(steps_ns),
            .start_ns = start_ns,
            .length_ns = static_cast<int64_t>(usual_ns * steps_ns.size()) +
                         (2 * offset <= size() ? waited_ns_ : 0)};
  }

  std::unordered_map<uint64_t, int32_t> numbers_;
  std::vector<uint64_t> kernels_;
  std::vector<int32_t> launches_;
  std::vector<int64_t> times_ns_;
  int64_t waited_ns_ = 0;
  int64_t waits_ = 0;
};

}  // namespace warpglass
