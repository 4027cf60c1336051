// All that is known of one watched process. It reads no clock and asks the system nothing, so the
// same calls always give the same steps and alarms.
#pragma once

#include "record/watch/call_order.hpp"
#include "record/watch/judges.hpp"
#include "record/watch/rolling_history.hpp"
#include "record/watch/step_finder.hpp"

namespace warpglass {

struct Alarm {
  AlarmRecord record;
  std::string text;
};

class ProcessWatch {
 public:
  // A hang is `hang_ns` without a launch or copy, or more in a loop whose steps come near that,
  // while the program has something under way.
  ProcessWatch(const Texts& texts, int64_t start_ns, int64_t hang_ns);
  ProcessWatch(const ProcessWatch&) = delete;
  ProcessWatch& operator=(const ProcessWatch&) = delete;

  CallOrder& calls() { return order_; }
  // `ns` is about when it was read.
  void add_timing(const TimedLaunchRecord& launch, int64_t ns);

  // Takes in the calls that ended before `ns`, all of which have been given. Returns new alarms.
  std::vector<Alarm> advance(int64_t ns);
  // Call it after each batch of calls, so that they do not pile up where the recorder is behind.
  void take_backlog();
  // Ends the period at the last `advance` and looks for a loop, so that the history holds it all.
  void bring_up_to_date();
  // Frees what only a living process needs.
  void end();

  // Steps that begin before `ns` are slowed by us. What the later ones are held to is learnt anew.
  void excuse_steps(int64_t ns);
  // Also a silence before `ns` is no hang, as when everything was suspended.
  void excuse_gap(int64_t ns);
  // Also what seemed under way at `ns` may have ended unseen.
  void note_unseen_calls(int64_t ns);

  const RollingHistory& history() const { return history_; }
  const std::deque<Alarm>& latest_alarms() const { return alarms_; }
  int64_t alarms_of(AlarmKind kind) const { return alarm_counts_[static_cast<size_t>(kind)]; }
  bool is_hung() const { return is_hung_; }
  // When a silence began that may yet become a hang, or INT64_MAX.
  int64_t stalled_since_ns() const;

 private:
  void add_call(const DriverCall& call);
  void note_progress(int64_t ns);
  void end_periods_before(int64_t ns);
  void end_period(int64_t ns);
  void judge(const WatchedStepRecord& step, std::optional<int64_t> blocked_ns);
  Usage usage_between(int64_t start_ns, int64_t end_ns) const;
  std::string describe_slow(const WatchedStepRecord& step, int64_t usual_ns) const;
  int64_t hang_limit_ns() const;
  void look_for_hang();
  std::string describe_hang(const std::optional<OpenDriverCall>& call) const;
  void raise(AlarmKind kind, int64_t start_ns, int64_t end_ns, std::string text);

  const Texts& texts_;
  int64_t now_ns_;
  CallOrder order_;
  RollingHistory history_;
  std::optional<StepFinder> finder_;  // Empty once the process has ended.
  std::deque<std::pair<int64_t, TimedLaunchRecord>> timings_;

  SlowStepJudge slow_steps_;
  CatchUpJudge catching_up_;
  DriftJudge drift_;
  int64_t excused_ns_ = 0;
  int64_t last_slow_end_ns_ = 0;
  int64_t usual_steps_since_slow_ = INT32_MAX;

  int64_t hang_ns_;
  int64_t progress_ns_;  // The end of the last launch or copy.
  TextId last_work_ = 0;
  int64_t unawaited_ns_ = 0;  // The end of the last launch, or 0 if a wait has followed it.
  int64_t unseen_ns_ = 0;
  bool is_hung_ = false;
  std::optional<OpenDriverCall> hung_call_;

  std::deque<Alarm> alarms_;
  std::vector<Alarm> new_alarms_;
  std::array<int64_t, kAlarmNames.size()> alarm_counts_{};
};

}  // namespace warpglass
