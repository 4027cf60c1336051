#include "record/watch/step_finder.hpp"

#include "journal/phase_records.hpp"

namespace warpglass {
namespace {

// 4 MB, and several steps of nearly any program.
constexpr size_t kKeptCalls = 1 << 17;
// Looking costs time for each launch in the history, so it waits for the history to grow by a part.
constexpr int64_t kLookGrowthPart = 2;
constexpr int64_t kLeastLookLaunches = 16;
// And with no loop running, for no longer than this.
constexpr int64_t kLookPeriodNs = 1'000'000'000;
// A loop has been left once its kernel has stayed away for this many steps' launches.
constexpr int64_t kAbsentSteps = 4;
constexpr double kRememberedSteps = 16;

bool is_most(double share) { return share >= 0.5; }

}  // namespace

void StepFinder::add(const DriverCall& call) {
  if (calls_.size() == kKeptCalls) {
    calls_.pop_front();
  }
  calls_.push_back(call);
  cut(call);
  if (call.work == 0) {
    return;
  }
  history_.add(call.work, call.start_ns);
  const int64_t new_launches = ++launches_ - looked_at_launch_;
  if (new_launches >= std::max(kLeastLookLaunches, history_.size() / kLookGrowthPart) ||
      (call.end_ns - looked_at_ns_ >= kLookPeriodNs && !is_running())) {
    look_for_loop();
  }
}

void StepFinder::cut(const DriverCall& call) {
  // What spans lost calls may be any number of steps.
  if (call.follows_gap) {
    step_ = {};
  }
  if (loop_ && call.work == loop_->kernel) {
    if (step_.first_work != 0) {
      end_step(call.start_ns);
    }
    step_ = {.first_work = call.work, .start_ns = call.start_ns};
    step_blocked_ns_.reset();
  }
  add_call(step_.calls, call);
  if (call.is_blocking) {
    step_blocked_ns_ = step_blocked_ns_.value_or(0) + call.duration_ns();
  }
}

void StepFinder::end_step(int64_t ns) {
  step_.end_ns = ns;
  ++loop_->steps;
  loop_->length_ns += ns - step_.start_ns;
  const auto remember = [&](double& share, bool holds) {
    share += ((holds ? 1 : 0) - share) / std::min<double>(loop_->steps, kRememberedSteps);
  };
  remember(regular_share_, is_about(launches_so_far(), loop_->step_launches));
  remember(blocking_share_, step_blocked_ns_.has_value());
  listener_.step(step_, step_blocked_ns_);
}

bool StepFinder::is_running() const {
  return loop_ && is_most(regular_share_) &&
         launches_so_far() <= kAbsentSteps * loop_->step_launches;
}

bool StepFinder::has_lasted() const { return loop_ && is_lasting(1, loop_->length_ns); }

bool StepFinder::is_established() const { return has_lasted() && is_most(regular_share_); }

bool StepFinder::is_midway() const {
  return is_established() && is_most(blocking_share_) && step_.first_work != 0 &&
         launches_so_far() < loop_->step_launches &&
         !is_about(launches_so_far(), loop_->step_launches);
}

// Launches alone cannot tell layers in a step from steps in an epoch. But the host seldom waits for
// each layer, so a loop that waits each time is not given up for one around it.
bool StepFinder::is_settled() const {
  return is_running() && has_lasted() && is_most(blocking_share_);
}

bool StepFinder::is_better(const RunningLoop& found) const {
  if (!loop_) {
    return true;
  }
  const bool is_alike = is_about(found.step_launches, loop_->step_launches);
  if (is_running()) {
    return !is_alike && found.step_launches > loop_->step_launches;
  }
  if (is_alike && found.kernel == loop_->kernel) {
    return false;
  }
  // A slow step may hold a loop of its own, such as a tuner's, and is a step all the same.
  const bool was_slight =
      is_most(regular_share_) ? loop_->length_ns < found.length_ns : !has_lasted();
  return was_slight || is_lasting(1, found.length_ns);
}

void StepFinder::look_for_loop() {
  if (std::exchange(looked_at_launch_, launches_) == launches_ || is_settled()) {
    return;
  }
  looked_at_ns_ = calls_.back().end_ns;
  if (const auto found = history_.running_loop(); found && is_better(*found)) {
    follow(*found);
  }
}

// The search takes the first stretch that the loop fills, which may have begun earlier.
std::deque<DriverCall>::const_iterator StepFinder::first_call_of(const RunningLoop& loop) const {
  auto first = std::ranges::lower_bound(calls_, loop.start_ns, {}, &DriverCall::end_ns);
  int64_t launches = 0;
  for (auto call = first; call != calls_.begin() && launches <= 2 * loop.step_launches;) {
    launches += (--call)->work != 0 ? 1 : 0;
    if (call->work == loop.kernel && is_about(launches, loop.step_launches)) {
      first = call;
      launches = 0;
    }
  }
  return first;
}

void StepFinder::follow(const RunningLoop& loop) {
  const auto first = first_call_of(loop);
  const bool was_start_up = loop_ && !has_lasted();
  listener_.loop_changed(std::min(first->start_ns, was_start_up ? loop_->start_ns : INT64_MAX));
  loop_ = {.kernel = loop.kernel, .step_launches = loop.step_launches, .start_ns = first->start_ns};
  step_ = {};
  regular_share_ = 1;
  std::for_each(first, calls_.cend(), [&](const DriverCall& call) { cut(call); });
}

}  // namespace warpglass
