// The measurements on one device: which launch gets which stage, by replay or spread over repeats.
//
// `measurement_of` and `turn_for` are called inside the gate of gate.hpp, with `mutex` held,
// or under a QuietGpu. All the rest needs a QuietGpu.
#pragma once

#include <mutex>
#include <set>

#include "inject/counters/instruments.hpp"
#include "inject/counters/launch.hpp"
#include "inject/counters/measured_shapes.hpp"
#include "inject/counters/quiet_gpu.hpp"
#include "inject/counters/vendor_calls.hpp"

namespace warpglass {

class DeviceMeasurements {
 public:
  // What one launch is used for. With no stage, it is replayed or only timed.
  struct Turn {
    Measurement* measurement = nullptr;
    std::optional<size_t> stage;
  };

  explicit DeviceMeasurements(CUdevice device);

  std::mutex mutex;

  // Counts the launch. Null unless it belongs to a measurement that still needs launches.
  Measurement* measurement_of(CUcontext context, const Launch& launch) {
    return shapes_.measurement_of(context, launch);
  }

  // Empty where the launch is to run undisturbed.
  std::optional<Turn> turn_for(Measurement& measurement);
  // The GPU did not fall quiet for it. Needs `mutex`.
  static void miss_turn(Measurement& measurement);

  // A replay happens inside `before_launch`, and leaves the program's own launch to run unmeasured.
  // A launch that does not end in time is let go, and `quiet` is then false.
  void before_launch(const Turn& turn, CUcontext context, const Launch& launch);
  void after_launch(bool was_launched, QuietGpu& quiet);

  // Whether it should rest, since another program has come to the GPU. Any thread may ask.
  bool holds_shared_gpu() const { return holds_hardware_ && is_shared(); }

  // Saves what is open and frees the hardware.
  void rest(CUcontext ending = nullptr);

 private:
  class LaunchTimer;

  bool is_shared() const;
  void refuse_counters(const Refusal& refusal);
  bool set_up();
  std::optional<size_t> plan_stages(Measurement& measurement);
  void replay(Measurement& measurement, CUcontext context, const Launch& launch);
  void begin_stage(Measurement& measurement, size_t stage, CUcontext context, const Launch& launch);
  void end_timing(Measurement& measurement, const LaunchTimer* timer);
  void end_stage(Measurement& measurement, size_t stage, bool was_launched);
  void note_stage(uint32_t id, size_t stage, bool is_sent);
  void recover(Measurement& measurement, std::optional<size_t> stage, const Refusal& refusal);
  bool takes_first_launch() const;

  MeasuredShapes shapes_;
  CUdevice device_;
  uint32_t gpu_key_;
  std::optional<Instruments> instruments_;
  std::atomic<bool> holds_hardware_ = false;
  std::string refusal_;  // Why this device gives no counters.
  SpreadSchedule schedule_;

  Turn current_;
  std::shared_ptr<LaunchTimer> timer_;
  bool has_stage_to_end_ = false;  // That of a launch which was let go.
};

// How many launches have had a turn, on all devices.
uint64_t turns_taken();

// Whether some instrument holds the hardware, and whether one was left running by a launch that was
// let go. Both last until every device has rested.
bool holds_instruments();
bool has_let_go();
void note_all_rested();

}  // namespace warpglass
