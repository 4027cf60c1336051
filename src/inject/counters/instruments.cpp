#include "inject/counters/instruments.hpp"

#include "inject/counters/plan.hpp"
#include "inject/counters/vendor_calls.hpp"
#include "journal/clocks.hpp"

namespace warpglass {

Instruments::Instruments(CUdevice device, Saved saved)
    : device_(device), saved_(std::move(saved)), profiler_(device) {
  DRIVER(cuDeviceGetAttribute, &sm_count_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
}

size_t Instruments::stages() const {
  return passes() + (plan().samples ? 1 : 0) + (plan().counts_instructions ? 1 : 0);
}

bool Instruments::counts_instructions_in(size_t stage) const {
  return plan().counts_instructions && stage + 1 == stages();
}

bool Instruments::is_sampling() const { return plan().samples && stage_.index == passes(); }

void Instruments::prepare(CUcontext context) {
  if (plan().flushes_cache) {
    flushers_.try_emplace(context, device_);
  }
}

void Instruments::begin(const Stage& stage) {
  if (stage.context != stage_.context || !profiler_.has_room_in(stage.index, stage.is_padded)) {
    close_pass();
  }
  stage_ = stage;
  if (plan().samples && !is_sampling()) {
    attempt([&] { sampler_.stand_by(stage.context); });
  }
  if (stage.index >= passes()) {
    profiler_.release();
  } else if (!profiler_.has_room_in(stage.index, stage.is_padded)) {
    profiler_.open_pass(stage.context, stage.index, stage.is_padded, stage.expected_launches);
  }
  if (plan().flushes_cache) {
    prepare(stage.context);
    flushers_.at(stage.context).flush();
  }
  if (stage.index < passes()) {
    profiler_.begin_launch();
  } else if (is_sampling()) {
    sampler_.begin_launch(stage.context, stage.expected_ns * sm_count_, stage.is_padded);
  } else {
    counter_.begin_launch(stage.context, device_, profiler_.chip());
  }
  began_ns_ = monotonic_now_ns();
}

bool Instruments::end(bool was_launched, bool takes_any) {
  stage_.launch.host_ns = monotonic_now_ns() - began_ns_;
  if (stage_.index < passes()) {
    // The passes' cycles can be compared only if all their ranges are equally long. A millisecond
    // makes the host's jitter of some microseconds count for little.
    constexpr double kRoomForSlowRepeats = 1.25;
    constexpr double kPaddingNs = 1e6;
    constexpr double kLateShare = 1.02;
    const double range_ns =
        stage_.is_padded ? kRoomForSlowRepeats * stage_.expected_ns + kPaddingNs : 0;
    while (was_launched && static_cast<double>(monotonic_now_ns() - began_ns_) < range_ns) {
    }
    const bool is_late = stage_.is_padded && monotonic_now_ns() - began_ns_ > kLateShare * range_ns;
    const bool is_kept = was_launched && (takes_any || !is_late);
    profiler_.end_launch(is_kept ? std::optional(stage_.launch) : std::nullopt);
    return is_kept;
  }
  if (is_sampling()) {
    sampler_.end_launch(was_launched ? stage_.launch.id : 0);
  } else if (was_launched) {
    counter_.end_launch(stage_.launch.id);
  }
  counter_.release();
  if (was_launched) {
    saved_(stage_.launch.id, stage_.index, true);
  }
  return was_launched;
}

void Instruments::close_pass() {
  for (const RangeFacts& range : profiler_.close_pass()) {
    saved_(range.id, profiler_.last_pass(), true);
  }
}

void Instruments::release() noexcept {
  for (const RangeFacts& range : profiler_.unsent()) {
    saved_(range.id, profiler_.last_pass(), false);
  }
  profiler_.release();
  sampler_.release();
  counter_.release();
}

}  // namespace warpglass
