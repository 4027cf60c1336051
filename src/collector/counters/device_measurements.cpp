#include "collector/counters/device_measurements.hpp"

#include "collector/counters/choosing.hpp"
#include "collector/counters/messages.hpp"
#include "collector/counters/pinned_memory.hpp"
#include "collector/counters/plan.hpp"
#include "collector/stepping/step_points.hpp"
#include "collector/writing.hpp"
#include "journal/gpu_records.hpp"

namespace warpglass {
namespace {

using Event = MeasurementEventRecord::Event;

// A copy of this much takes about 10 ms on the device, which is half the cost of a pass.
constexpr size_t kMostMemoryReplayed = size_t{16} << 30;
// A program with many kernels is measured much faster by spreading, once it is seen to repeat them.
constexpr int64_t kReplayAllowanceNs = 10'000'000'000;
constexpr int kTimedReplays = 5;
constexpr double kLongKernelNs = 100e6;

constinit std::atomic<uint32_t> last_id;
constinit std::atomic<const char*> replay_hazard;

void describe_device(CUdevice device) {
  const auto attribute = [&](CUdevice_attribute name) {
    int value = 0;
    TRY_DRIVER(cuDeviceGetAttribute, &value, name, device);
    return static_cast<uint32_t>(value);
  };
  DeviceRecord record{
      .device = static_cast<uint32_t>(device),
      // Two transfers a cycle, of the bus's width in bits.
      .memory_kilobytes_per_second = uint64_t{attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)} *
                                     attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 4,
      .l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
      .clock_khz = attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
      .copy_engines = attribute(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT),
      .sm_count = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .compute_major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
      .compute_minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)};
  char name[256] = {};
  TRY_DRIVER(cuDeviceGetName, name, sizeof name - 1, device);
  TRY_DRIVER(cuDeviceGetUuid, reinterpret_cast<CUuuid*>(record.uuid), device);
  TRY_DRIVER(cuDeviceTotalMem, &record.memory_bytes, device);
  define(record, name);
}

}  // namespace

// Times one launch between two events.
class DeviceMeasurements::LaunchTimer {
 public:
  explicit LaunchTimer(CUstream stream) : stream_(stream), start_(record()) {}

  void finish(Measurement& measurement) const {
    const std::shared_ptr<CUevent_st> end = record();
    float ms = 0;
    DRIVER(cuEventSynchronize, end.get());
    DRIVER(cuEventElapsedTime, &ms, start_.get(), end.get());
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
};

void forbid_automatic_replay(const char* reason) { replay_hazard = reason; }

DeviceMeasurements::DeviceMeasurements(CUdevice device) : device_(device) {
  describe_device(device);
}

const char* DeviceMeasurements::why_not_replay(const Function& function) const {
  const std::string& mode = plan().replay_mode;
  if (mode == "spread" || mode == "application") {
    return "";
  }
  if (function.is_collective) {
    return "a collective is never replayed";
  }
  if (!MemorySnapshot::is_available()) {
    return "CUPTI's libcheckpoint.so, which saves memory for a replay, was not found";
  }
  if (mode == "kernel") {
    return nullptr;
  }
  if (const char* hazard = replay_hazard) {
    return hazard;
  }
  if (may_other_thread_write_pinned_memory()) {
    return "another thread may fill pinned memory, which a replay would restore";
  }
  size_t free = 0;
  size_t total = 0;
  DRIVER(cuMemGetInfo, &free, &total);
  if (total - free > std::min(free, kMostMemoryReplayed)) {
    return "too much device memory is in use to copy it for each pass";
  }
  const bool has_few_to_measure = plan().count > 0 || !plan().targets.empty();
  const bool is_slow =
      replayed_ns_ > kReplayAllowanceNs && has_seen_repeats_ && !has_few_to_measure;
  return is_slow ? "the program repeats its kernels, and replaying the first had taken 10 s"
                 : nullptr;
}

DeviceMeasurements::Measurement* DeviceMeasurements::measurement_of(CUcontext context,
                                                                    const Launch& launch) {
  std::shared_ptr<const Function> function =
      describe_function(context, launch.function, launch.name);
  LaunchShape shape = shape_of(launch, *function, device_);
  if (function->is_collective) {
    forbid_automatic_replay("the program uses collectives, whose peers may write its memory");
  }
  if (!matches_filters(*function, shape) || is_autotuning()) {
    return nullptr;
  }
  const uint64_t number =
      hold_at_launch(function->mangled_name, shape.grid, shape.block) ? choose_launch() : 0;
  const auto known = by_shape_.find({function->mangled_name, shape});
  Measurement* measurement = known != by_shape_.end() ? known->second : nullptr;
  has_seen_repeats_ |= measurement != nullptr;
  if (measurement == nullptr && number != 0) {
    const char* reason = why_not_replay(*function);
    if (reason != nullptr && *reason != '\0' && told_.insert(reason).second) {
      tell_user(std::string("Passes were spread over repeats, because ") + reason + ".");
    }
    // With a count, each chosen launch is measured by itself, unless that takes its repeats.
    const bool stands_alone = plan().count > 0 && (reason == nullptr || plan().program_run != 0);
    shape.launch_number = stands_alone ? number : 0;
    measurement = &begin_measurement(context, launch, function, shape, reason == nullptr);
    if (!stands_alone) {
      by_shape_[{function->mangled_name, shape}] = measurement;
    }
  }
  if (measurement != nullptr) {
    send_event(Event::kLaunched, measurement->id);
  }
  return measurement != nullptr && !measurement->has_ended ? measurement : nullptr;
}

DeviceMeasurements::Measurement& DeviceMeasurements::begin_measurement(
    CUcontext context, const Launch& launch, std::shared_ptr<const Function> function,
    const LaunchShape& shape, bool is_replayed) {
  LoadedCubin* cubin = function->cubin.get();
  MeasurementFacts facts{.shape = shape,
                         .ticks = now(),
                         .cubin_hash = cubin != nullptr ? cubin->hash : 0,
                         .id = ++last_id,
                         .program_run = plan().program_run};
  cupti.GetContextId(context, &facts.context);
  cupti.GetStreamIdEx(context, launch.config.hStream, 0, &facts.stream);
  send_message(CounterMessage::kMeasurement, {bytes_of(facts), function->mangled_name});
  if (cubin != nullptr && !cubin->bytes.empty() && !cubin->is_sent.exchange(true)) {
    send_message(CounterMessage::kCubin, {bytes_of(cubin->hash), cubin->bytes});
  }
  send_event(is_replayed ? Event::kReplayed : Event::kSpread, facts.id);
  note_measurement_begun();
  return measurements_[facts.id] = {facts.id, std::move(function), is_replayed};
}

void DeviceMeasurements::refuse_counters(const Refusal& refusal) {
  refusal_ = refusal.reason;
  tell_user("There are no hardware counters, because " + refusal.reason + ". " + refusal.remedy);
}

bool DeviceMeasurements::set_up() {
  if (!instruments_ && refusal_.empty()) {
    try {
      instruments_.emplace(device_, [this](uint32_t id) { count_stage(measurements_.at(id)); });
      schedule_ = SpreadSchedule(instruments_->passes());
    } catch (const Refusal& refusal) {
      refuse_counters(refusal);
    }
  }
  return refusal_.empty();
}

void DeviceMeasurements::before_launch(Measurement& measurement, CUcontext context,
                                       const Launch& launch) {
  if (measurement.has_ended) {
    return;
  }
  try {
    if (set_up() && measurement.is_replayed) {
      replay(measurement, context, launch);
    } else if (refusal_.empty()) {
      spread(measurement, context, launch);
    }
  } catch (const Refusal& refusal) {
    recover(measurement, refusal);
    give_up(measurement, refusal.reason);
  }
  // With no counters, a launch can still be timed.
  if (!refusal_.empty()) {
    give_up(measurement, refusal_);
    attempt([&] {
      timer_ = std::make_shared<LaunchTimer>(launch.config.hStream);
      current_ = &measurement;
      current_stage_.reset();
    });
  }
}

void DeviceMeasurements::begin_stage(Measurement& measurement, size_t stage, CUcontext context,
                                     const Launch& launch) {
  const auto is_spreading = [](const auto& entry) {
    return !entry.second.is_replayed && !entry.second.has_ended;
  };
  const bool is_alone = measurement.is_replayed || plan().program_run != 0;
  instruments_->begin(
      {stage,
       context,
       {measurement.id, hash_of_sizes(launch, *measurement.function)},
       measurement.expected_ns,
       is_alone ? 1 : static_cast<size_t>(std::ranges::count_if(measurements_, is_spreading))});
}

void DeviceMeasurements::replay(Measurement& measurement, CUcontext context, const Launch& launch) {
  const int64_t start_ns = monotonic_now_ns();
  instruments_->close_pass();
  instruments_->prepare(context);
  DRIVER(cuCtxSynchronize);
  MemorySnapshot snapshot(context);
  // The first of these warms up.
  for (int round = 0;
       round <= kTimedReplays && (round < 2 || measurement.expected_ns < kLongKernelNs); ++round) {
    const LaunchTimer timer(launch.config.hStream);
    run(launch);
    const bool is_timed = round > 0 && attempt([&] { timer.finish(measurement); });
    if (!is_timed) {
      DRIVER(cuCtxSynchronize);
    }
    snapshot.restore();
  }
  // Sampling goes first, since the other instruments can keep CUPTI from placing its samples.
  for (size_t step = 0; step < instruments_->stages() && !measurement.has_ended; ++step) {
    const size_t stage = (instruments_->passes() + step) % instruments_->stages();
    try {
      begin_stage(measurement, stage, context, launch);
      run(launch);
      instruments_->end(true);
      instruments_->close_pass();
    } catch (const Refusal& refusal) {
      current_stage_ = stage;
      recover(measurement, refusal);
    }
    snapshot.restore();
  }
  replayed_ns_ += monotonic_now_ns() - start_ns;
}

void DeviceMeasurements::spread(Measurement& measurement, CUcontext context, const Launch& launch) {
  SpreadProgress& progress = measurement.progress;
  progress.has_stage.resize(instruments_->stages());
  if (progress.is_whole()) {
    return;
  }
  const bool is_first = progress.last_seen == 0;
  if (const uint32_t run = plan().program_run; run == 0) {
    current_stage_ = schedule_.stage_for(progress);
  } else if (run <= instruments_->stages()) {
    // The second launch, if there is one, replaces the cold first.
    current_stage_ = run - 1;
    progress.has_stage.assign(progress.has_stage.size(), ++progress.last_seen > 1);
  } else {
    return;
  }
  if (current_stage_) {
    // Nothing has timed it in this run of the program, so take it to be long.
    constexpr double kUntimedNs = 1e6;
    measurement.expected_ns = measurement.expected_ns > 0 ? measurement.expected_ns : kUntimedNs;
    begin_stage(measurement, *current_stage_, context, launch);
  } else if (is_first) {
    timer_ = std::make_shared<LaunchTimer>(launch.config.hStream);
  } else {
    return;
  }
  current_ = &measurement;
}

void DeviceMeasurements::after_launch(bool was_launched) {
  Measurement* measurement = std::exchange(current_, nullptr);
  if (measurement == nullptr) {
    return;
  }
  if (!current_stage_) {
    attempt([&] { std::exchange(timer_, nullptr)->finish(*measurement); });
    return;
  }
  try {
    std::vector<bool>& has_stage = measurement->progress.has_stage;
    has_stage[*current_stage_] = was_launched;
    instruments_->end(was_launched);
    // Closing a pass early costs a latecomer much, so do it only for a kernel's last.
    const auto passes_end = has_stage.begin() + instruments_->passes();
    if (plan().program_run != 0 || (std::find(has_stage.begin(), passes_end, false) == passes_end &&
                                    !schedule_.is_stage_awaited(measurement->progress))) {
      instruments_->close_pass();
    }
  } catch (const Refusal& refusal) {
    recover(*measurement, refusal);
  }
  current_stage_.reset();
}

// A failed pass ends the measurement. After another stage, the rest can still be had.
void DeviceMeasurements::recover(Measurement& measurement, const Refusal& refusal) {
  if (!instruments_) {
    return;
  }
  instruments_->release();
  const std::optional<size_t> stage = std::exchange(current_stage_, {});
  if (stage >= instruments_->passes()) {
    send_message(CounterMessage::kProblem, {bytes_of(measurement.id), refusal.reason});
    count_stage(measurement);
    return;
  }
  give_up(measurement, refusal.reason);
  if (!refusal.remedy.empty() && refusal_.empty()) {
    refuse_counters(refusal);
  }
}

void DeviceMeasurements::count_stage(Measurement& measurement) {
  if (plan().program_run == 0 ? ++measurement.saved_stages == instruments_->stages()
                              : plan().count > 0 || ++measurement.saved_stages == 2) {
    end_measurement(measurement);
  }
}

void DeviceMeasurements::give_up(Measurement& measurement, const std::string& reason) {
  if (!measurement.has_ended) {
    send_message(CounterMessage::kProblem, {bytes_of(measurement.id), reason});
    end_measurement(measurement);
  }
}

void DeviceMeasurements::end_measurement(Measurement& measurement) {
  if (!std::exchange(measurement.has_ended, true)) {
    measurement.progress.has_stage.assign(measurement.progress.has_stage.size(), true);
    send_event(Event::kEnded, measurement.id);
    note_measurement_ended();
  }
}

void DeviceMeasurements::rest(CUcontext ending) {
  if (instruments_) {
    attempt([&] { instruments_->close_pass(); });
    instruments_->release();
    instruments_->forget(ending);
  }
}

}  // namespace warpglass
