// Turns the calls that the collectors see (inject/watch) into steps, GPU time by kernel and alarms,
// in memory that does not grow with the run. `watch` and `--keep-last` both use it.
#pragma once

#include <set>

#include "record/sessions/standby.hpp"
#include "record/watch/watched_processes.hpp"

namespace warpglass {

struct AlarmPlan {
  double hang_s = 60;
  std::set<AlarmKind> triggers;  // Those that `take_trigger` gives.
  // Steps are judged only inside windows, and not only outside them.
  bool is_tracing_usual = false;
};

class StepLookout : public Lookout {
 public:
  explicit StepLookout(AlarmPlan plan);

  void begin(const ControlPage& control) override;
  void observe(Origin origin, int pid, std::string_view records) override;
  void poll() override;
  std::optional<Trigger> take_trigger() override { return std::exchange(trigger_, {}); }
  int64_t stalled_since_ns() const override { return stalled_since_ns_; }

  // After the run's last records.
  void catch_up();

  // As of the last poll.
  const TickScale& clock() const { return clock_; }
  WatchedProcesses& processes() { return processes_; }
  int64_t alarms() const { return alarms_; }

 private:
  int64_t now_ns() const { return clock_.latest().monotonic_ns; }
  bool is_in_usual_state() const { return (generation_ % 2 == 1) == plan_.is_tracing_usual; }
  void excuse_disturbances(int64_t last_poll_ns);
  void advance(int64_t ns);
  void sound(const Alarm& alarm, const WatchedProcess& process);

  AlarmPlan plan_;
  const ControlPage* control_ = nullptr;
  TickScale clock_;
  WatchedProcesses processes_;
  uint32_t generation_ = 0;
  int64_t looked_for_ends_ns_ = 0;
  int64_t quiet_until_ns_ = INT64_MIN;
  int64_t alarms_ = 0;
  std::optional<Trigger> trigger_;
  int64_t last_hang_trigger_ns_ = INT64_MIN;
  int64_t stalled_since_ns_ = INT64_MAX;
};

}  // namespace warpglass
