#include "inject/counters/device_measurements.hpp"

#include <unistd.h>

#include "inject/core/writing.hpp"
#include "inject/counters/choosing.hpp"
#include "inject/counters/messages.hpp"
#include "inject/counters/plan.hpp"
#include "nvidia/counter_refusals.hpp"

namespace warpglass {
namespace {

using Event = MeasurementEventRecord::Event;

constexpr int kTimedReplays = 5;
// With no counters. The first is cold, and the median of three leaves it out.
constexpr int kTimedLaunches = 3;
constexpr double kLongKernelNs = 100e6;
// What has not been timed is taken to be this long.
constexpr double kUntimedNs = 1e6;
constexpr int kMostMissedTurns = 4096;
constexpr int kMostRepeatedStages = 4;

constinit std::atomic<uint64_t> turns;
constinit std::atomic<bool> are_instruments_held;
constinit std::atomic<bool> was_let_go;

// On an idle GPU the first event would pass at once, and the time would include the launch call.
// So the stream is held until both events and the launch are queued.
void hold_stream(CUstream stream) {
  const CUhostFn pause = [](void*) {
    constexpr useconds_t kLongestLaunchCallUs = 200;
    usleep(kLongestLaunchCallUs);
  };
  attempt([&] { DRIVER(cuLaunchHostFunc, stream, pause, nullptr); });
}

}  // namespace

// Times one launch between two events.
class DeviceMeasurements::LaunchTimer {
 public:
  explicit LaunchTimer(CUstream stream) : stream_(stream), start_(record()) {}

  void stop() { end_ = record(); }

  // Once the device is idle.
  void finish(Measurement& measurement) const {
    float ms = 0;
    DRIVER(cuEventElapsedTime, &ms, start_.get(), end_.get());
    measurement.expected_ns = ms * 1e6;
    send_event(Event::kTimed, measurement.id, measurement.expected_ns);
  }

 private:
  std::shared_ptr<CUevent_st> record() const {
    CUevent event = nullptr;
    DRIVER(cuEventCreate, &event, CU_EVENT_DEFAULT);
    std::shared_ptr<CUevent_st> owned(event, WARPGLASS_FUNCTION(cupti.driver, cuEventDestroy));
    DRIVER(cuEventRecord, event, stream_);
    return owned;
  }

  CUstream stream_;
  std::shared_ptr<CUevent_st> start_;
  std::shared_ptr<CUevent_st> end_;
};

uint64_t turns_taken() { return turns; }

bool holds_instruments() { return are_instruments_held; }

bool has_let_go() { return was_let_go; }

void note_all_rested() { are_instruments_held = was_let_go = false; }

DeviceMeasurements::DeviceMeasurements(CUdevice device)
    : shapes_(device), device_(device), gpu_key_(key_of(device)), refusal_(plan().no_counters) {}

bool DeviceMeasurements::is_shared() const {
  return std::ranges::any_of(control->shared_gpus, [&](uint32_t key) { return key == gpu_key_; });
}

void DeviceMeasurements::refuse_counters(const Refusal& refusal) {
  refusal_ = refusal.reason;
  tell_user("There are no hardware counters, because " + refusal.reason + ". " + kWithoutCounters +
            " " + refusal.remedy);
  // The timeline has the other targets' times and code, so their turns would add nothing.
  if (plan().describes_traced_launches) {
    choose_targets({});
  }
}

bool DeviceMeasurements::set_up() {
  if (refusal_.empty() && is_shared()) {
    rest();
    refuse_counters({kSharedGpu.reason, kSharedGpu.remedy});
  }
  if (!instruments_ && refusal_.empty()) {
    try {
      instruments_.emplace(device_, std::bind_front(&DeviceMeasurements::note_stage, this));
      schedule_ = SpreadSchedule(instruments_->passes());
    } catch (const Refusal& refusal) {
      refuse_counters(refusal);
    }
  }
  return refusal_.empty();
}

// Where one launch gives all that this run of the program is for, a cold one is better than none.
// The second launch, if there is one, replaces it.
bool DeviceMeasurements::takes_first_launch() const {
  return plan().program_run != 0 || instruments_->stages() == 1;
}

std::optional<DeviceMeasurements::Turn> DeviceMeasurements::turn_for(Measurement& measurement) {
  SpreadProgress& progress = measurement.progress;
  // Its first launch sets the instruments up, and shows that it ends and how long it takes.
  if (measurement.is_replayed || !refusal_.empty() || progress.has_stage.empty()) {
    return Turn{&measurement};
  }
  if (progress.is_whole()) {
    return std::nullopt;
  }
  const std::optional<size_t> stage =
      takes_first_launch() ? std::max(plan().program_run, 1U) - 1 : schedule_.stage_for(progress);
  return stage ? std::optional(Turn{&measurement, stage}) : std::nullopt;
}

void DeviceMeasurements::miss_turn(Measurement& measurement) {
  if (measurement.missed_turns++ == 0) {
    send_event(Event::kHindered, measurement.id);
  } else if (measurement.missed_turns > kMostMissedTurns) {
    end_measurement(measurement);
  }
}

void DeviceMeasurements::before_launch(const Turn& turn, CUcontext context, const Launch& launch) {
  Measurement& measurement = *turn.measurement;
  SpreadProgress& progress = measurement.progress;
  current_ = {};
  // Another thread may have had the same turn.
  if (measurement.has_ended || (turn.stage ? progress.has_stage[*turn.stage]
                                           : !progress.has_stage.empty() && refusal_.empty())) {
    return;
  }
  ++turns;
  std::optional<size_t> stage = turn.stage;
  try {
    if (!set_up()) {
      stage.reset();
    } else if (measurement.is_replayed) {
      replay(measurement, context, launch);
      return;
    } else if (!stage) {
      stage = plan_stages(measurement);
    }
    if (stage) {
      begin_stage(measurement, *stage, context, launch);
      current_ = {&measurement, stage};
      return;
    }
  } catch (const Refusal& refusal) {
    recover(measurement, stage, refusal);
    give_up(measurement, refusal.reason);
  }
  // With no counters, a launch can still be timed.
  if ((measurement.timed_launches == 0 || !progress.has_stage.empty()) &&
      refusal_ != plan().no_counters) {
    send_message(CounterMessage::kProblem, {bytes_of(measurement.id), refusal_});
  }
  if (!holds_instruments()) {
    hold_stream(launch.config.hStream);
  }
  attempt([&] { timer_ = std::make_shared<LaunchTimer>(launch.config.hStream); });
  current_ = {&measurement};
}

// At a measurement's first launch. Returns the stage that this launch gets, if any.
std::optional<size_t> DeviceMeasurements::plan_stages(Measurement& measurement) {
  std::vector<bool>& has_stage = measurement.progress.has_stage;
  has_stage.resize(instruments_->stages());
  const size_t only_stage = std::max(plan().program_run, 1U) - 1;
  const size_t last = has_stage.size() - 1;
  if (measurement.function->may_wait && plan().is_careful() &&
      instruments_->counts_instructions_in(last)) {
    send_event(Event::kUncounted, measurement.id);
    has_stage[last] = true;
    measurement.saved_stages = takes_first_launch() ? 0 : 1;
  }
  if (!takes_first_launch()) {
    schedule_.stage_for(measurement.progress);
    return std::nullopt;
  }
  if (only_stage > last || has_stage[only_stage]) {
    end_measurement(measurement);
    return std::nullopt;
  }
  return only_stage;
}

void DeviceMeasurements::begin_stage(Measurement& measurement, size_t stage, CUcontext context,
                                     const Launch& launch) {
  size_t spreading = 0;
  bool any_may_wait = false;
  for (const auto& [id, other] : shapes_.all()) {
    const bool spreads = !other.is_replayed && !other.has_ended;
    spreading += spreads ? 1 : 0;
    any_may_wait |= spreads && other.function->may_wait;
  }
  // Changing between the two kinds of range is slow, so the kernels of one loop share a kind.
  if (!measurement.is_padded) {
    measurement.is_padded = plan().is_careful() && any_may_wait;
    if (*measurement.is_padded) {
      send_event(Event::kPadded, measurement.id);
    }
  }
  are_instruments_held = holds_hardware_ = true;
  instruments_->begin(
      {.index = stage,
       .context = context,
       .launch = {measurement.id, hash_of_sizes(launch, *measurement.function)},
       .expected_ns = measurement.expected_ns > 0 ? measurement.expected_ns : kUntimedNs,
       .expected_launches = measurement.is_replayed || plan().program_run != 0 ? 1 : spreading,
       .is_padded = *measurement.is_padded});
}

void DeviceMeasurements::replay(Measurement& measurement, CUcontext context, const Launch& launch) {
  instruments_->close_pass();
  instruments_->prepare(context);
  MemorySnapshot snapshot(context);
  // The first of these warms up.
  for (int round = 0;
       round <= kTimedReplays && (round < 2 || measurement.expected_ns < kLongKernelNs); ++round) {
    LaunchTimer timer(launch.config.hStream);
    run(launch);
    timer.stop();
    DRIVER(cuCtxSynchronize);
    if (round > 0) {
      attempt([&] { timer.finish(measurement); });
    }
    snapshot.restore();
  }
  // Sampling goes first, since the other instruments can keep CUPTI from placing its samples.
  for (size_t step = 0; step < instruments_->stages() && !measurement.has_ended; ++step) {
    const size_t stage = (instruments_->passes() + step) % instruments_->stages();
    try {
      begin_stage(measurement, stage, context, launch);
      run(launch);
      DRIVER(cuCtxSynchronize);
      instruments_->end(true);
      instruments_->close_pass();
    } catch (const Refusal& refusal) {
      recover(measurement, stage, refusal);
    }
    snapshot.restore();
  }
}

void DeviceMeasurements::after_launch(bool was_launched, QuietGpu& quiet) {
  const auto [measurement, stage] = std::exchange(current_, {});
  const std::shared_ptr<LaunchTimer> timer = std::exchange(timer_, nullptr);
  if (measurement == nullptr) {
    return;
  }
  const bool is_timed = timer && was_launched && attempt([&] { timer->stop(); });
  if (!quiet.wait_again(measurement->expected_ns)) {
    give_up(*measurement, kWaitingKernel);
    has_stage_to_end_ = stage.has_value();
    was_let_go = was_let_go || has_stage_to_end_;
  } else if (stage) {
    end_stage(*measurement, *stage, was_launched);
  } else {
    end_timing(*measurement, is_timed ? timer.get() : nullptr);
  }
}

// `timer` is null where the launch could not be timed.
void DeviceMeasurements::end_timing(Measurement& measurement, const LaunchTimer* timer) {
  const bool is_first = measurement.timed_launches++ == 0;
  if (timer != nullptr && attempt([&] { timer->finish(measurement); }) && is_first &&
      !measurement.has_ended) {
    shapes_.merge_with_its_like(measurement);
  }
  const bool gets_repeats =
      !measurement.is_replayed && plan().count == 0 && !plan().follows_timeline;
  if (!refusal_.empty() && (!gets_repeats || measurement.timed_launches >= kTimedLaunches)) {
    end_measurement(measurement);
  }
}

void DeviceMeasurements::end_stage(Measurement& measurement, size_t stage, bool was_launched) {
  try {
    std::vector<bool>& has_stage = measurement.progress.has_stage;
    // A stage that is saved at once may end the measurement.
    has_stage[stage] = !takes_first_launch();
    if (!instruments_->end(was_launched, takes_first_launch() ||
                                             measurement.repeated_stages >= kMostRepeatedStages)) {
      has_stage[stage] = false;
      ++measurement.repeated_stages;
    }
    // Closing a pass early costs a latecomer much, so do it only for a kernel's last.
    const auto passes_end = has_stage.begin() + instruments_->passes();
    if (takes_first_launch() || (std::find(has_stage.begin(), passes_end, false) == passes_end &&
                                 !schedule_.is_stage_awaited(measurement.progress))) {
      instruments_->close_pass();
    }
  } catch (const Refusal& refusal) {
    recover(measurement, stage, refusal);
  }
}

// A failed pass ends the measurement. After another stage, the rest can still be had.
void DeviceMeasurements::recover(Measurement& measurement, std::optional<size_t> stage,
                                 const Refusal& refusal) {
  if (!instruments_) {
    return;
  }
  instruments_->release();
  if (stage >= instruments_->passes()) {
    send_message(CounterMessage::kProblem, {bytes_of(measurement.id), refusal.reason});
    note_stage(measurement.id, *stage, true);
    return;
  }
  give_up(measurement, refusal.reason);
  if (!refusal.remedy.empty() && refusal_.empty()) {
    refuse_counters(refusal);
  }
}

void DeviceMeasurements::note_stage(uint32_t id, size_t stage, bool is_sent) {
  const auto found = shapes_.all().find(id);
  if (found == shapes_.all().end() || found->second.has_ended) {
    return;
  }
  Measurement& measurement = found->second;
  if (!is_sent) {
    if (stage < measurement.progress.has_stage.size()) {
      measurement.progress.has_stage[stage] = false;
    }
    return;
  }
  const bool takes_two = !measurement.is_replayed && takes_first_launch();
  const size_t wanted = !takes_two ? instruments_->stages() : plan().count > 0 ? 1 : 2;
  if (++measurement.saved_stages >= wanted) {
    end_measurement(measurement);
  }
}

void DeviceMeasurements::rest(CUcontext ending) {
  if (instruments_) {
    attempt([&] {
      if (std::exchange(has_stage_to_end_, false)) {
        instruments_->end(false);
      }
      instruments_->close_pass();
    });
    instruments_->release();
    instruments_->forget(ending);
    holds_hardware_ = false;
  }
}

}  // namespace warpglass
