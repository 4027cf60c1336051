#include "inject/phases/phases.hpp"

#include <mutex>
#include <utility>

#include "inject/core/patience.hpp"
#include "inject/core/writing.hpp"
#include "inject/counters/choosing.hpp"
#include "inject/counters/devices.hpp"
#include "inject/counters/plan.hpp"
#include "inject/cuda/tracing.hpp"
#include "inject/nvtx/ranges.hpp"
#include "inject/operators/labelling.hpp"
#include "inject/phases/busiest_kernels.hpp"
#include "inject/phases/counter_turns.hpp"
#include "inject/phases/loop_search.hpp"
#include "inject/phases/step_timer.hpp"
#include "inject/pytorch/observer.hpp"
#include "inject/watch/driver_calls.hpp"
#include "journal/watch_records.hpp"

namespace warpglass {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
// Work that has no steps is traced for this many kernels.
constexpr uint64_t kMostKernelsTraced = 500'000;
// With kernels running for less of the time, they are not the first thing to fix.
constexpr double kLeastKernelShare = 0.25;
// With kernels running for this much of it, a few steps tell the time of all.
constexpr double kFullKernelShare = 0.9;
// A kernel that has not come for its turn in this long has stopped repeating.
constexpr int64_t kIdleSteps = 3;
constexpr uint64_t kIdleLaunches = 256;
constexpr int64_t kIdleNs = 3 * kSecond;
constexpr int64_t kLongestMeasuringNs = 60 * kSecond;
// The report does not wait longer than this for a GPU that never falls quiet again.
constexpr int64_t kLongestRestingNs = 3 * kSecond;
// Work that has shown no loop for this long is traced as it comes, for a while.
constexpr int64_t kLongestSeekingNs = 10 * kSecond;
constexpr int64_t kLeastSoughtLaunches = 200;
constexpr int64_t kLooplessWindowNs = 4 * kSecond;
constexpr int64_t kSteadyHostNs = 3 * kSecond;
constexpr int64_t kNewsPeriodNs = kSecond / 4;

constinit std::string_view awaited_range;
constinit std::atomic<bool> has_range_begun = true;

class Phases {
 public:
  std::mutex mutex;

  void add_launch(uint64_t kernel) {
    now_ns_ = monotonic_now_ns();
    ++launches_;
    if (loop_ && kernel == loop_->kernel) {
      ++steps_;
      last_step_at_ = launches_;
    }
    const uint32_t generation = control->capture_generation;
    if (generation % 2 == 1 && generation != generation_) {
      begin_tracing(generation);
    } else if (phase_ < kResting && generation != 0 &&
               control->followed_up_generation >= generation) {
      enter(kResting);
    }
    switch (phase_) {
      case kTracing:
        trace(kernel, generation);
        break;
      case kTiming:
        time_steps(kernel);
        break;
      case kAwaitingCounters:
        await_counters();
        break;
      case kMeasuring:
        measure();
        break;
      case kResting:
        rest();
        break;
      case kSeeking:
        seek(kernel, generation);
        break;
      case kWatching:
        break;
    }
    if (phase_ != kTracing && now_ns_ >= next_news_ns_) {
      tell_recorder();
    }
  }

  void end() {
    end_counter_turn();
    is_conclusive_ |= phase_ == kTracing && generation_ != 0;
    begin_watching();
    if (closes_window_ && generation_ == control->capture_generation) {
      control->close_for_good();
    }
  }

 private:
  enum Phase { kTracing, kTiming, kAwaitingCounters, kMeasuring, kResting, kSeeking, kWatching };

  bool has_loop_ended() const {
    constexpr int64_t kMostMissedSteps = 3;
    // A loop of one launch a step may still launch something else now and then.
    constexpr int64_t kStrayLaunches = 16;
    return loop_ && std::cmp_greater(launches_ - last_step_at_,
                                     kMostMissedSteps * loop_->step_launches + kStrayLaunches);
  }

  bool has_loop_lasted() const { return is_lasting(steps_, loop_->step_ns()); }

  void tell_recorder() {
    next_news_ns_ = now_ns_ + kNewsPeriodNs;
    write(PhaseRecord{
        .is_following_up =
            phase_ < kResting || (phase_ == kResting && now_ns_ - entered_ns_ < kLongestRestingNs),
        .is_conclusive = is_conclusive_,
        .monotonic_ns = now_ns_,
        .launches = launches_,
        .steps = steps_,
        .step_ns = untraced_ ? untraced_->step_ns
                   : loop_   ? loop_->step_ns()
                             : 0});
  }

  void enter(Phase phase) {
    phase_ = phase;
    entered_ns_ = now_ns_ = monotonic_now_ns();
    tell_recorder();
  }

  void begin_tracing(uint32_t generation) {
    if (phase_ != kTracing) {
      follow_window();
    }
    show_operators(true);
    phase_ = kTracing;
    generation_ = generation;
    search_ = {};
    loop_.reset();
    untraced_.reset();
    traced_start_ns_ = now_ns_;
  }

  void trace(uint64_t kernel, uint32_t generation) {
    if (generation % 2 == 0) {
      if (generation_ != 0 && generation >= control->last_generation) {
        loop_ = search_.history.running_loop();
        follow_up();
      }
    } else if (!closes_window_) {
      search_.history.add(kernel, now_ns_);
    } else if (has_range_begun) {
      loop_ = is_loopless_ ? std::nullopt : search_.add_launch(kernel, now_ns_);
      if (loop_ || now_ns_ - traced_start_ns_ > longest_window_ns_ ||
          search_.kernels() > kMostKernelsTraced) {
        is_conclusive_ = !loop_;
        search_.wait_for_gpu();
        follow_up();
      }
    }
  }

  void follow_up() {
    last_step_at_ = launches_;
    steps_ = loop_ ? loop_->steps : 0;
    tell_recorder();
    control->close_for_good();
    show_operators(false);
    traced_end_ns_ = now_ns_;
    traced_start_ns_ = loop_ ? loop_->start_ns : traced_start_ns_;
    traced_issue_ns_ = search_.history.issue_ns(traced_start_ns_);
    search_ = {};
    allow_for_steps_of(loop_ ? loop_->step_ns() : 0);
    // The flushing thread turns tracing off, and brings the last kernels' times.
    busiest_.reset();
    if (const QuietGpu quiet; quiet) {
      wait_until(kSecond, [&] { return this_process->pool->flushed_generation > generation_; });
      busiest_ = busiest_kernels(traced_start_ns_);
    }
    if (!loop_) {
      choose_kernels(traced_end_ns_ - traced_start_ns_);
      return;
    }
    enter(kTiming);
    const int64_t length_ns = std::min(loop_->length_ns, telling_length_ns(loop_->start_ns)) / 2;
    timer_.emplace(*loop_, length_ns, now_ns_);
    if (busiest_ && busiest_->total_ns >= kFullKernelShare * loop_->length_ns) {
      timer_->cut_short();
    }
  }

  void time_steps(uint64_t kernel) {
    search_.history.add(kernel, now_ns_);
    const StepTimer::Progress progress = timer_->add_launch(kernel, now_ns_);
    if (progress == StepTimer::Progress::kOtherLoop || has_loop_ended()) {
      is_conclusive_ = has_loop_lasted();
      enter(kResting);
      return;
    }
    if (progress != StepTimer::Progress::kHasEnough) {
      return;
    }
    const bool is_first = !untraced_;
    untraced_ = timer_->result(QuietGpu() ? monotonic_now_ns() : now_ns_);
    untraced_->traced_start_ns = traced_start_ns_;
    untraced_->traced_end_ns = traced_end_ns_;
    untraced_->traced_issue_ns = std::min<int64_t>(traced_issue_ns_, UINT32_MAX);
    untraced_->issue_ns = std::min<int64_t>(search_.history.issue_ns(0), UINT32_MAX);
    write(*untraced_);
    is_conclusive_ = true;
    const int64_t timed_ns = untraced_->steps * untraced_->step_ns;
    if (is_first) {
      choose_kernels(loop_->steps * untraced_->step_ns);
    }
    // With no counters to take, the host sets the pace, and that wanders from second to second.
    if (phase_ == kTiming || phase_ == kResting) {
      timer_->go_on();
      enter(timed_ns < kSteadyHostNs ? kTiming : kResting);
    }
  }

  // `length_ns` is how long the traced work takes.
  void choose_kernels(int64_t length_ns) {
    if (!busiest_) {
      busiest_ = busiest_kernels(traced_start_ns_);
    }
    const bool is_busy = busiest_->total_ns >= kLeastKernelShare * length_ns;
    is_conclusive_ |= is_busy;
    const bool measures = is_busy && !busiest_->targets.empty() && plan().takes_turns();
    phase_ = measures ? kAwaitingCounters : kResting;
    entered_ns_ = now_ns_;
    // A host that runs ahead would use up its repeats while the sampler winds down.
    if (measures && (QuietGpu() || is_capturing())) {
      wait_until(kSecond, [] { return control->is_sampling_gpu == 0; });
      await_counters();
    }
  }

  void await_counters() {
    if (now_ns_ - entered_ns_ > kLongestMeasuringNs) {
      enter(kResting);
    } else if (now_ns_ >= next_try_ns_ && rest_devices_if_quiet() && take_counter_turn()) {
      measure_afresh();
      choose_targets(std::move(busiest_->targets));
      enter(kMeasuring);
      note_turn();
    } else if (now_ns_ >= next_try_ns_) {
      next_try_ns_ = now_ns_ + kNewsPeriodNs / 10;
    }
  }

  void note_turn() { last_turn_ = {turns_taken(), launches_, steps_, now_ns_}; }

  void measure() {
    if (turns_taken() != last_turn_.turns) {
      note_turn();
    }
    const bool is_idle =
        steps_ - last_turn_.steps >= kIdleSteps && launches_ - last_turn_.launches >= kIdleLaunches;
    // A pause of the program is no sign of that.
    const bool is_long_idle =
        std::cmp_greater(launches_ - last_turn_.launches, loop_ ? 2 * loop_->step_launches : 0) &&
        now_ns_ - last_turn_.ns > kIdleNs + (loop_ ? kIdleSteps * loop_->step_ns() : 0);
    const bool has_ended = has_loop_ended();
    is_conclusive_ &= !has_ended || has_loop_lasted();
    if (is_idle || is_long_idle || has_ended || now_ns_ - entered_ns_ > kLongestMeasuringNs) {
      enter(kResting);
      rest();
    }
  }

  void rest() {
    choose_targets({});
    if (rest_devices_if_quiet()) {
      end_counter_turn();
      search_ = {};
      enter(kSeeking);
    }
  }

  void begin_watching() {
    if (phase_ != kWatching) {
      enter(kWatching);
      write(WatchedLoopRecord{.work = static_cast<TextId>(loop_ ? loop_->kernel : 0)});
      watch_driver_calls(Watched::kCalls);
    }
  }

  // The recorder allows another window only if the last one showed nothing that lasted.
  void seek(uint64_t kernel, uint32_t generation) {
    if (control->followed_up_generation < generation) {
      return;
    }
    if (generation >= control->last_generation) {
      stop_measuring_for_good();
      end_labelling();
      begin_watching();
    } else if (has_range_begun) {
      is_loopless_ = now_ns_ - entered_ns_ > kLongestSeekingNs &&
                     search_.history.size() >= kLeastSoughtLaunches;
      const auto loop = is_loopless_ ? std::nullopt : search_.add_launch(kernel, now_ns_);
      if (is_loopless_ || loop) {
        // That loop may end before it is seen again, and no other come.
        longest_window_ns_ = loop ? kLongestSeekingNs + 2 * loop->length_ns : kLooplessWindowNs;
        set_capture_window(true);
      }
    }
  }

  const bool closes_window_ = setting(kPhasesSetting) == kUntilSteady;
  Phase phase_ = kTracing;
  uint32_t generation_ = 0;  // Of the last window in which this process launched.
  bool is_conclusive_ = false;
  bool is_loopless_ = false;
  int64_t longest_window_ns_ = INT64_MAX;  // The first holds start-up, which may take any time.
  int64_t now_ns_ = 0;
  int64_t entered_ns_ = 0;
  int64_t next_news_ns_ = 0;
  int64_t next_try_ns_ = 0;
  uint64_t launches_ = 0;
  uint64_t steps_ = 0;
  uint64_t last_step_at_ = 0;  // In launches.

  LoopSearch search_;
  std::optional<RunningLoop> loop_;
  int64_t traced_start_ns_ = 0;
  int64_t traced_end_ns_ = 0;
  int64_t traced_issue_ns_ = 0;
  std::optional<StepTimer> timer_;
  std::optional<UntracedStepsRecord> untraced_;
  std::optional<BusiestKernels> busiest_;
  struct {
    uint64_t turns;
    uint64_t launches;
    uint64_t steps;
    int64_t ns;
  } last_turn_{};
};

Phases& phases() {
  static Phases& all = *new Phases;
  return all;
}

// The domain is not known here, so a name that may have one is also tried without it.
void note_range(std::string_view name) {
  for (std::string_view wanted :
       {awaited_range, awaited_range.substr(awaited_range.find(':') + 1)}) {
    if (name == wanted ||
        (wanted.ends_with('*') && name.starts_with(wanted.substr(0, wanted.size() - 1)))) {
      has_range_begun = true;
    }
  }
}

// A range may start before CUDA does.
[[gnu::constructor]] void prepare() {
  if (!find_recorder() || setting(kPhasesSetting).empty()) {
    return;
  }
  follow_kernel_times();
  awaited_range = setting(kAwaitedRangeSetting);
  if (!awaited_range.empty()) {
    has_range_begun = false;
    start_end_observer.started = [](uint32_t, const Text*, std::string_view name) {
      note_range(name);
    };
    push_pop_observer = [](bool, std::string_view name) noexcept { note_range(name); };
  }
}

}  // namespace

void follow_launch(TextId work) {
  const std::lock_guard lock(phases().mutex);
  phases().add_launch(work);
}

void end_phases() {
  const std::lock_guard lock(phases().mutex);
  phases().end();
}

}  // namespace warpglass
