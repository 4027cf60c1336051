#include "collector/counters/instruments.hpp"

#include "collector/counters/plan.hpp"
#include "collector/counters/vendor_calls.hpp"
#include "journal/clocks.hpp"

namespace warpglass {

Instruments::Instruments(CUdevice device, Saved saved)
    : device_(device), saved_(std::move(saved)), profiler_(device) {
  DRIVER(cuDeviceGetAttribute, &sm_count_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
}

size_t Instruments::stages() const {
  return passes() + (plan().samples ? 1 : 0) + (plan().counts_instructions ? 1 : 0);
}

bool Instruments::is_sampling() const { return plan().samples && stage_.index == passes(); }

void Instruments::prepare(CUcontext context) {
  if (plan().flushes_cache) {
    flushers_.try_emplace(context, device_);
  }
}

void Instruments::begin(const Stage& stage) {
  if (stage.context != stage_.context || !profiler_.has_room_in(stage.index)) {
    close_pass();
  }
  stage_ = stage;
  DRIVER(cuCtxSynchronize);
  if (plan().samples && !is_sampling()) {
    attempt([&] { sampler_.stand_by(stage.context); });
  }
  if (stage.index >= passes()) {
    profiler_.release();
  } else if (!profiler_.has_room_in(stage.index)) {
    profiler_.open_pass(stage.context, stage.index, stage.expected_launches);
  }
  if (plan().flushes_cache) {
    prepare(stage.context);
    flushers_.at(stage.context).flush();
  }
  if (stage.index < passes()) {
    profiler_.begin_launch();
  } else if (is_sampling()) {
    sampler_.begin_launch(stage.context, stage.expected_ns * sm_count_);
  } else {
    counter_.begin_launch(stage.context, device_, profiler_.chip());
  }
  began_ns_ = monotonic_now_ns();
}

void Instruments::end(bool was_launched) {
  DRIVER(cuCtxSynchronize);
  stage_.launch.host_ns = monotonic_now_ns() - began_ns_;
  if (stage_.index < passes()) {
    profiler_.end_launch(was_launched ? std::optional(stage_.launch) : std::nullopt);
    return;
  }
  if (is_sampling()) {
    sampler_.end_launch(stage_.launch.id);
  } else {
    counter_.end_launch(stage_.launch.id);
  }
  saved_(stage_.launch.id);
}

void Instruments::close_pass() {
  for (const RangeFacts& range : profiler_.close_pass()) {
    saved_(range.id);
  }
}

void Instruments::release() noexcept {
  profiler_.release();
  sampler_.release();
  counter_.release();
}

}  // namespace warpglass
