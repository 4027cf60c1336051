// One device's instruments, behind one interface: a stage of a measurement, around one launch. The
// hardware serves one instrument at a time. All members but `release` throw Refusal, and may wait
// for the device.
#pragma once

#include <functional>

#include "inject/counters/code_instruments.hpp"
#include "inject/counters/device_memory.hpp"
#include "inject/counters/pass_profiler.hpp"

namespace warpglass {

class Instruments {
 public:
  // Called once a stage's data has been sent, which for a pass is when it closes, or has been lost.
  using Saved = std::function<void(uint32_t id, size_t stage, bool is_sent)>;

  Instruments(CUdevice device, Saved saved);

  size_t passes() const { return profiler_.passes(); }
  size_t stages() const;
  bool counts_instructions_in(size_t stage) const;

  struct Stage {
    size_t index = 0;
    CUcontext context = nullptr;
    RangeFacts launch{};
    double expected_ns = 0;
    size_t expected_launches = 1;  // In this stage, with those of other kernels.
    bool is_padded = false;        // The launch must not block; see pass_profiler.hpp.
  };

  // The device must be idle for both. `end` returns false for a launch that outlasted its padding,
  // which is thrown away unless `takes_any` is set.
  void begin(const Stage& stage);
  bool end(bool was_launched, bool takes_any = true);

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
