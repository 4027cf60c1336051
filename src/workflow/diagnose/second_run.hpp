// `diagnose --runs 2`: running the program again, to add its main kernels' counters to the report.
#pragma once

#include <sys/types.h>

#include "analysis/results.hpp"
#include "workflow/recording/recording.hpp"

namespace warpglass {

// Make it before the first run.
class SecondRun {
 public:
  SecondRun(RecordingPlan plan, std::string replay_mode);

  // The program goes to its end, within the same capture window. Returns why there are no counters,
  // if so.
  std::string measure(const Path& report, const Analysis& analysis);

 private:
  RecordingPlan plan_;
  std::string replay_mode_;
  off_t input_offset_;
};

}  // namespace warpglass
