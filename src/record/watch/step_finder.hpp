// Cuts a process's calls into steps as they come, each from one launch of a kernel to its next.
//
// nvidia/launch_history.hpp finds that kernel, and what it finds changes: first a loop of
// start-up, then one over a model's layers, then the step. So the latest calls are kept, and cut
// again when a better loop is found.
#pragma once

#include <deque>
#include <functional>

#include "nvidia/launch_history.hpp"
#include "record/watch/usage.hpp"

namespace warpglass {

class StepFinder {
 public:
  struct Listener {
    // Its `number` is not set. `blocked_ns` is empty if it never waited for the GPU.
    std::function<void(const WatchedStepRecord&, std::optional<int64_t> blocked_ns)> step;
    // Another loop's steps follow. Those given so far that end after this moment are withdrawn.
    std::function<void(int64_t)> loop_changed;
  };
  explicit StepFinder(Listener listener) : listener_(std::move(listener)) {}

  void add(const DriverCall& call);
  // It looks by itself now and then. This brings the steps up to date.
  void look_for_loop();

  // Whether there is a loop, whose steps are mostly alike and which is too long for start-up.
  bool is_established() const;
  // Whether such a loop, which waits for the GPU in its steps, has launched only a part of one.
  bool is_midway() const;
  // In the step that has begun, and in a usual one.
  int64_t launches_so_far() const { return step_.calls.launches + step_.calls.graph_launches; }
  int64_t step_launches() const { return loop_ ? loop_->step_launches : 0; }

  const std::deque<DriverCall>& latest_calls() const { return calls_; }

 private:
  void cut(const DriverCall& call);
  void end_step(int64_t ns);
  std::deque<DriverCall>::const_iterator first_call_of(const RunningLoop& loop) const;
  void follow(const RunningLoop& loop);
  bool is_running() const;
  bool has_lasted() const;
  bool is_settled() const;
  bool is_better(const RunningLoop& found) const;

  Listener listener_;
  LaunchHistory history_;
  std::deque<DriverCall> calls_;
  int64_t launches_ = 0;
  int64_t looked_at_launch_ = 0;
  int64_t looked_at_ns_ = 0;

  std::optional<RunningLoop> loop_;  // Its steps and length are those cut so far.
  WatchedStepRecord step_{};         // Its `first_work` is 0 until it has begun.
  std::optional<int64_t> step_blocked_ns_;
  // Of the latest steps.
  double regular_share_ = 0;
  double blocking_share_ = 0;
};

}  // namespace warpglass
