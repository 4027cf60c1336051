#include "record/watch/judges.hpp"

#include "base/quantile.hpp"

namespace warpglass {
namespace {

constexpr size_t kLeastJudgedSteps = 24;
constexpr size_t kRememberedSteps = 1024;
// Sorting them costs more than a short step does, so it is done once this part of them is new.
constexpr size_t kLearningPart = 16;
// What every 100th step does, such as logging, is usual.
constexpr double kLongQuantile = 0.995;
constexpr double kSlowFactor = 1.5;
// Any thread loses its core for tens of milliseconds now and then, and nobody wants to be told.
constexpr int64_t kLeastLossNs = 100'000'000;
// A wait that comes more often is among the loop's long steps, and so is usual.
constexpr int64_t kLeastUnawaitedSteps = 8;

constexpr int64_t kBlockNs = 5'000'000'000;
constexpr int64_t kLeastBlockSteps = 8;
// By chance, six blocks all exceed six others once in 924 times, and they must also do so by a
// margin that is worth a word.
constexpr size_t kComparedBlocks = 6;
constexpr double kDriftFactor = 1.1;

}  // namespace

bool SlowStepJudge::add(int64_t step_ns) {
  const bool is_slow = usual_ns_ > 0 && step_ns >= usual_ns_ + kLeastLossNs &&
                       static_cast<double>(step_ns) > kSlowFactor * static_cast<double>(long_ns_);
  if (latest_ns_.size() == kRememberedSteps) {
    latest_ns_.pop_front();
  }
  latest_ns_.push_back(step_ns);
  const size_t count = latest_ns_.size();
  if (count >= kLeastJudgedSteps && (++since_learning_ >= count / kLearningPart || is_slow)) {
    since_learning_ = 0;
    const std::vector<int64_t> steps_ns(latest_ns_.begin(), latest_ns_.end());
    // The longest is never usual: it may be the warm-up, or the last alarm.
    const double second_longest = 1 - 1 / static_cast<double>(count - 1);
    usual_ns_ = median(steps_ns);
    long_ns_ = quantile(steps_ns, std::min(kLongQuantile, second_longest));
  }
  return is_slow;
}

bool CatchUpJudge::add(int64_t step_ns, std::optional<int64_t> blocked_ns) {
  ++steps_;
  steps_ns_ += step_ns;
  if (!blocked_ns) {
    return false;
  }
  const int64_t steps = std::exchange(steps_, 0);
  const int64_t steps_ns = std::exchange(steps_ns_, 0);
  if (steps < kLeastUnawaitedSteps) {
    return false;
  }
  const std::optional<int64_t> usual_ns = std::exchange(pace_ns_, steps_ns / steps);
  return 2 * *blocked_ns > step_ns && (!usual_ns || 2 * (steps_ns - steps * *usual_ns) < step_ns);
}

void DriftJudge::add_step(int64_t step_ns, bool is_slow) {
  ++block_.steps;
  block_.steps_ns += step_ns;
  block_.has_slow_step |= is_slow;
}

std::optional<Drift> DriftJudge::add_period(const Usage& usage) {
  block_.usage.add(usage);
  if (block_.usage.length_ns < kBlockNs || block_.steps < kLeastBlockSteps) {
    return std::nullopt;
  }
  Block block = std::exchange(block_, {});
  if (block.has_slow_step) {
    return std::nullopt;
  }
  if (latest_.size() == kComparedBlocks) {
    latest_.pop_front();
  }
  (first_.size() < kComparedBlocks ? first_ : latest_).push_back(std::move(block));
  return latest_.size() == kComparedBlocks ? compare() : std::nullopt;
}

Pace DriftJudge::sum_of(const std::deque<Block>& blocks) {
  Block sum;
  for (const Block& block : blocks) {
    sum.usage.add(block.usage);
    sum.steps += block.steps;
    sum.steps_ns += block.steps_ns;
  }
  return {sum.usage, sum.step_ns()};
}

std::optional<Drift> DriftJudge::compare() {
  const auto exceeds = [](const std::deque<Block>& slower, const std::deque<Block>& faster) {
    const auto pace = [](const Block& block) { return block.step_ns(); };
    return std::ranges::min_element(slower, {}, pace)->step_ns() >
           kDriftFactor * std::ranges::max_element(faster, {}, pace)->step_ns();
  };
  std::optional<Drift> drift;
  if (exceeds(latest_, first_)) {
    drift = {sum_of(first_), sum_of(latest_)};
  }
  if (drift || exceeds(first_, latest_)) {
    first_ = std::exchange(latest_, {});
  }
  return drift;
}

}  // namespace warpglass
