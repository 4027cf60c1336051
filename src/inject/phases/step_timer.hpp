// Times the steps of a loop while tracing is off.
#pragma once

#include "journal/phase_records.hpp"
#include "nvidia/launch_history.hpp"

namespace warpglass {

class StepTimer {
 public:
  // Call it just after a launch, with the GPU idle if that can be had. It is to time the loop for
  // about `length_ns`.
  StepTimer(const RunningLoop& loop, int64_t length_ns, int64_t now_ns);

  enum class Progress { kGoesOn, kHasEnough, kOtherLoop };
  Progress add_launch(uint64_t kernel, int64_t now_ns);

  // These ask for the fewest steps that give a median, and for twice as many as so far.
  void cut_short();
  void go_on();

  // Fills in the steps and their time. The GPU had caught up with the host at `idle_ns`.
  UntracedStepsRecord result(int64_t idle_ns) const;

 private:
  RunningLoop loop_;
  int64_t block_launches_ = 0;
  size_t wanted_blocks_ = 0;
  int64_t launches_ = 0;
  int64_t steps_ = 0;
  std::vector<int64_t> block_edges_ns_;
};

}  // namespace warpglass
