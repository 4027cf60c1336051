// Tells when enough steady steps have been seen.
#pragma once

#include "nvidia/launch_history.hpp"

namespace warpglass {

// How long a loop that began at `start_ns` must last, so as not to be taken for a part of start-up.
int64_t telling_length_ns(int64_t start_ns);

class LoopSearch {
 public:
  LoopSearch();

  LaunchHistory history;

  // How many have been traced since the search began.
  uint64_t kernels() const;

  // Adds the launch. It may hold the thread until the GPU has caught up.
  std::optional<RunningLoop> add_launch(uint64_t kernel, int64_t now_ns);

  // Lets the GPU catch up, and says on the timeline that this was our doing.
  void wait_for_gpu();

 private:
  bool is_enough(const RunningLoop& loop) const;
  std::optional<RunningLoop> look();

  uint64_t kernels_before_;
  int64_t launches_ = 0;
  int64_t next_look_ = 0;
  int64_t next_look_ns_ = 0;
  int64_t next_wait_ = 0;
};

}  // namespace warpglass
