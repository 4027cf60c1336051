// The measurements on one device: which launch gets which stage, by replay or spread over repeats.
// Hold `mutex` for every call, and from `before_launch` to `after_launch`.
#pragma once

#include <mutex>
#include <set>

#include "collector/counters/instruments.hpp"
#include "collector/counters/launch.hpp"
#include "collector/counters/vendor_calls.hpp"
#include "gpu/spread_schedule.hpp"

namespace warpglass {

// Says that something besides this process's own GPU work may write its memory, which restoring
// would undo. `reason` is a literal that follows "because".
void forbid_automatic_replay(const char* reason);

class DeviceMeasurements {
 public:
  struct Measurement {
    uint32_t id = 0;
    std::shared_ptr<const Function> function;
    bool is_replayed = false;
    bool has_ended = false;
    double expected_ns = 0;
    size_t saved_stages = 0;  // Or given up.
    SpreadProgress progress;
  };

  explicit DeviceMeasurements(CUdevice device);

  std::mutex mutex;

  // Counts the launch. Null unless it belongs to a measurement that still needs launches.
  Measurement* measurement_of(CUcontext context, const Launch& launch);

  // A replay happens inside `before_launch`, and leaves the program's own launch to run unmeasured.
  void before_launch(Measurement& measurement, CUcontext context, const Launch& launch);
  void after_launch(bool was_launched);

  void give_up(Measurement& measurement, const std::string& reason);

  // Saves what is open and frees the hardware, as a context or the process ends.
  void rest(CUcontext ending);

 private:
  Measurement& begin_measurement(CUcontext context, const Launch& launch,
                                 std::shared_ptr<const Function> function, const LaunchShape& shape,
                                 bool is_replayed);
  const char* why_not_replay(const Function& function) const;
  void refuse_counters(const Refusal& refusal);
  bool set_up();
  void replay(Measurement& measurement, CUcontext context, const Launch& launch);
  void spread(Measurement& measurement, CUcontext context, const Launch& launch);
  void begin_stage(Measurement& measurement, size_t stage, CUcontext context, const Launch& launch);
  void count_stage(Measurement& measurement);
  void end_measurement(Measurement& measurement);
  void recover(Measurement& measurement, const Refusal& refusal);

  CUdevice device_;
  std::optional<Instruments> instruments_;
  std::string refusal_;  // Why this device gives no counters.
  SpreadSchedule schedule_;
  std::map<uint32_t, Measurement> measurements_;
  std::map<std::pair<std::string, LaunchShape>, Measurement*> by_shape_;
  int64_t replayed_ns_ = 0;
  bool has_seen_repeats_ = false;
  std::set<std::string> told_;

  // The launch under way.
  Measurement* current_ = nullptr;
  std::optional<size_t> current_stage_;  // Empty if it is only timed.
  class LaunchTimer;
  std::shared_ptr<LaunchTimer> timer_;
};

}  // namespace warpglass
