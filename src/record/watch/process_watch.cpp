#include "record/watch/process_watch.hpp"

#include "base/error.hpp"
#include "base/units.hpp"
#include "record/watch/differences.hpp"

namespace warpglass {
namespace {

constexpr int64_t kPeriodNs = 1'000'000'000;
constexpr size_t kKeptAlarms = 1000;
constexpr size_t kKeptTimings = 4096;
// A slow step is compared with this many before it.
constexpr ptrdiff_t kComparedSteps = 16;
// Slow steps that are closer than this are one event.
constexpr int64_t kStepsBetweenAlarms = 8;
// A hang outlasts the loop's long steps, and any silence that has ended, by this factor.
constexpr int64_t kHangFactor = 3;

std::string duration(int64_t ns) { return format_duration(static_cast<double>(ns)); }

CallRange calls_between(const std::deque<DriverCall>& calls, int64_t start_ns, int64_t end_ns) {
  return {std::ranges::upper_bound(calls, start_ns, {}, &DriverCall::end_ns),
          std::ranges::upper_bound(calls, end_ns, {}, &DriverCall::end_ns)};
}

}  // namespace

ProcessWatch::ProcessWatch(const Texts& texts, int64_t start_ns, int64_t hang_ns)
    : texts_(texts),
      now_ns_(start_ns),
      order_(texts),
      history_(start_ns),
      hang_ns_(hang_ns),
      progress_ns_(start_ns) {
  finder_.emplace(StepFinder::Listener{
      .step =
          [this](const WatchedStepRecord& step, std::optional<int64_t> blocked_ns) {
            judge(history_.add_step(step), blocked_ns);
          },
      .loop_changed =
          [this](int64_t ns) {
            history_.withdraw_steps_after(ns);
            slow_steps_ = {};
            catching_up_ = {};
            drift_ = {};
          }});
}

void ProcessWatch::add_timing(const TimedLaunchRecord& launch, int64_t ns) {
  history_.usage().kernels[launch.work].gpu.add(launch);
  if (timings_.size() == kKeptTimings) {
    timings_.pop_front();
  }
  timings_.emplace_back(ns, launch);
}

std::vector<Alarm> ProcessWatch::advance(int64_t ns) {
  if (finder_) {
    now_ns_ = std::max(now_ns_, ns);
    for (const DriverCall& call : order_.take_before(ns)) {
      add_call(call);
    }
    end_periods_before(now_ns_);
    look_for_hang();
  }
  return std::exchange(new_alarms_, {});
}

void ProcessWatch::take_backlog() {
  for (const DriverCall& call : order_.take_backlog()) {
    add_call(call);
  }
}

void ProcessWatch::add_call(const DriverCall& call) {
  end_periods_before(call.end_ns);
  history_.usage().add(call);
  if (call.work != 0 || call.category == CallCategory::kCopy) {
    note_progress(call.end_ns);
  }
  if (call.work != 0) {
    last_work_ = call.work;
    unawaited_ns_ = call.end_ns;
  } else if (call.is_blocking) {
    unawaited_ns_ = 0;
  }
  finder_->add(call);
}

void ProcessWatch::note_progress(int64_t ns) {
  if (std::exchange(is_hung_, false)) {
    hang_ns_ = std::max(hang_ns_, kHangFactor * (ns - progress_ns_));
  }
  progress_ns_ = std::max(progress_ns_, ns);
}

void ProcessWatch::end_periods_before(int64_t ns) {
  while (history_.period_start_ns() + kPeriodNs <= ns) {
    end_period(history_.period_start_ns() + kPeriodNs);
  }
}

void ProcessWatch::end_period(int64_t ns) {
  const std::optional<Drift> drift = drift_.add_period(history_.end_period(ns));
  if (drift && finder_->is_established()) {
    raise(AlarmKind::kDrift, ns - drift->now.usage.length_ns, ns,
          text("For {} steps have taken {}, which is {} more than the {} before.{}",
               duration(drift->now.usage.length_ns), format_duration(drift->now.step_ns),
               format_share(drift->now.step_ns - drift->before.step_ns, drift->before.step_ns),
               format_duration(drift->before.step_ns),
               describe_differences(drift->before, drift->now, texts_)));
  }
}

void ProcessWatch::bring_up_to_date() {
  if (finder_) {
    finder_->look_for_loop();
    end_period(now_ns_);
  }
}

void ProcessWatch::end() {
  bring_up_to_date();
  finder_.reset();
  timings_ = {};
  drift_ = {};
  is_hung_ = false;
}

void ProcessWatch::excuse_steps(int64_t ns) {
  excused_ns_ = std::max(excused_ns_, ns);
  catching_up_ = {};
  drift_ = {};
}

void ProcessWatch::excuse_gap(int64_t ns) {
  excuse_steps(ns);
  progress_ns_ = std::max(progress_ns_, ns);
}

void ProcessWatch::note_unseen_calls(int64_t ns) {
  excuse_gap(ns);
  unseen_ns_ = ns;
  is_hung_ = false;
}

void ProcessWatch::judge(const WatchedStepRecord& step, std::optional<int64_t> blocked_ns) {
  if (step.start_ns < excused_ns_) {
    return;
  }
  const int64_t usual_ns = slow_steps_.usual_ns();
  const int64_t step_ns = step.end_ns - step.start_ns;
  const bool is_slow = slow_steps_.add(step_ns);
  drift_.add_step(step_ns, is_slow);
  const bool catches_up = catching_up_.add(step_ns, blocked_ns);
  if (!is_slow || catches_up) {
    ++usual_steps_since_slow_;
    return;
  }
  // A step is judged again when the calls are cut anew.
  if (std::exchange(usual_steps_since_slow_, 0) >= kStepsBetweenAlarms &&
      finder_->is_established() && step.start_ns >= last_slow_end_ns_) {
    last_slow_end_ns_ = step.end_ns;
    raise(AlarmKind::kSlowStep, step.start_ns, step.end_ns, describe_slow(step, usual_ns));
  }
}

Usage ProcessWatch::usage_between(int64_t start_ns, int64_t end_ns) const {
  Usage usage{.length_ns = end_ns - start_ns};
  for (const DriverCall& call : calls_between(finder_->latest_calls(), start_ns, end_ns)) {
    usage.add(call);
  }
  for (const auto& [ns, launch] : timings_) {
    if (ns >= start_ns && ns < end_ns) {
      usage.kernels[launch.work].gpu.add(launch);
    }
  }
  return usage;
}

std::string ProcessWatch::describe_slow(const WatchedStepRecord& step, int64_t usual_ns) const {
  const int64_t step_ns = step.end_ns - step.start_ns;
  std::string sentences = text("Step {} took {}, against a usual {}.", format_count(step.number),
                               duration(step_ns), duration(usual_ns));
  const std::deque<DriverCall>& calls = finder_->latest_calls();
  const std::deque<WatchedStepRecord>& steps = history_.steps();
  const auto first = std::ranges::lower_bound(
      steps.end() - 1 - std::min(kComparedSteps, std::ssize(steps) - 1), steps.end() - 1,
      calls.front().start_ns, {}, &WatchedStepRecord::start_ns);
  if (const ptrdiff_t compared = steps.end() - 1 - first; compared > 0) {
    Pace usual{usage_between(first->start_ns, step.start_ns)};
    usual.step_ns = static_cast<double>(usual.usage.length_ns) / static_cast<double>(compared);
    for (const auto& [work, total] : history_.kernels()) {
      // Few of those steps' launches were timed.
      if (GpuTally& gpu = usual.usage.kernels[work].gpu; gpu.timed() == 0) {
        gpu = total.gpu;
      }
    }
    const Pace slow{usage_between(step.start_ns, step.end_ns), static_cast<double>(step_ns)};
    sentences += describe_differences(usual, slow, texts_);
  }
  return sentences + describe_longest_delay(calls_between(calls, step.start_ns, step.end_ns),
                                            step.end_ns, step_ns - usual_ns, texts_);
}

int64_t ProcessWatch::hang_limit_ns() const {
  return std::max(hang_ns_, kHangFactor * slow_steps_.long_ns());
}

int64_t ProcessWatch::stalled_since_ns() const {
  const bool is_under_way = unawaited_ns_ > unseen_ns_ || order_.oldest_open_call(unseen_ns_);
  return is_under_way && now_ns_ - progress_ns_ < hang_limit_ns() ? progress_ns_ : INT64_MAX;
}

void ProcessWatch::look_for_hang() {
  if (is_hung_ && hung_call_ && !order_.is_open(*hung_call_)) {
    note_progress(now_ns_);
  }
  const int64_t limit_ns = hang_limit_ns();
  if (is_hung_ || now_ns_ - progress_ns_ < limit_ns) {
    return;
  }
  std::optional<OpenDriverCall> call = order_.oldest_open_call(unseen_ns_);
  // A thread that polls is in one brief call after another.
  if (call && now_ns_ - call->start_ns < limit_ns / 2) {
    call.reset();
  }
  finder_->look_for_loop();
  // A program that has finished its step, or has its results, may just have nothing more to do.
  if (call || (unawaited_ns_ > unseen_ns_ && finder_->is_midway())) {
    is_hung_ = true;
    hung_call_ = call;
    raise(AlarmKind::kHang, progress_ns_, now_ns_, describe_hang(call));
  }
}

std::string ProcessWatch::describe_hang(const std::optional<OpenDriverCall>& call) const {
  std::string sentences =
      text("Nothing has been launched or copied for {}", duration(now_ns_ - progress_ns_));
  sentences += slow_steps_.usual_ns() > 0
                   ? text(", where a step takes {}.", duration(slow_steps_.usual_ns()))
                   : ".";
  sentences += call ? text(" Thread {} has been in {} for {}.", call->tid, texts_.name(call->name),
                           duration(now_ns_ - call->start_ns))
                    : " No thread is blocked in a CUDA call.";
  if (last_work_ != 0) {
    sentences += " The last launch was " + texts_.name(last_work_);
    sentences += finder_->step_launches() > 0 ? text(", number {} of a step's usual {}.",
                                                     format_count(finder_->launches_so_far()),
                                                     format_count(finder_->step_launches()))
                                              : ".";
  }
  return sentences;
}

void ProcessWatch::raise(AlarmKind kind, int64_t start_ns, int64_t end_ns, std::string text) {
  if (alarms_.size() == kKeptAlarms) {
    alarms_.pop_front();
  }
  alarms_.push_back({{.kind = kind, .start_ns = start_ns, .end_ns = end_ns}, std::move(text)});
  new_alarms_.push_back(alarms_.back());
  ++alarm_counts_[static_cast<size_t>(kind)];
}

}  // namespace warpglass
