// One device's instruments, behind one interface: a stage of a measurement, around one launch. The
// hardware serves one instrument at a time. All members but `release` throw Refusal.
#pragma once

#include <functional>

#include "collector/counters/code_instruments.hpp"
#include "collector/counters/device_memory.hpp"
#include "collector/counters/pass_profiler.hpp"

namespace warpglass {

class Instruments {
 public:
  // Called once a stage's data has been sent, which for a pass is when it closes.
  using Saved = std::function<void(uint32_t id)>;

  Instruments(CUdevice device, Saved saved);

  size_t passes() const { return profiler_.passes(); }
  size_t stages() const;

  struct Stage {
    size_t index = 0;
    CUcontext context = nullptr;
    RangeFacts launch{};
    double expected_ns = 0;
    size_t expected_launches = 1;  // In this stage, with those of other kernels.
  };

  // These wait for the device.
  void begin(const Stage& stage);
  void end(bool was_launched);

  void close_pass();
  void release() noexcept;
  // What was made in a context goes with it.
  void forget(CUcontext context) { flushers_.erase(context); }

  // Call it before memory is saved, since it may allocate.
  void prepare(CUcontext context);

 private:
  bool is_sampling() const;

  CUdevice device_;
  int sm_count_ = 0;
  Saved saved_;
  PassProfiler profiler_;
  PcSampler sampler_;
  InstructionCounter counter_;
  std::map<CUcontext, CacheFlusher> flushers_;
  Stage stage_;
  int64_t began_ns_ = 0;
};

}  // namespace warpglass
