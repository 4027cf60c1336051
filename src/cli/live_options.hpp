// The options for sampling whole GPUs, and for programs that outlive a recording.
#pragma once

#include "cli/options.hpp"
#include "cli/unfinished_work.hpp"
#include "recorder/recorder.hpp"

namespace warpglass {

struct GpuMetricsOptions {
  std::string devices;
  int64_t frequency_hz = 10000;

  void declare(Options& options);
  // `by_default` samples the program's GPUs, where permitted, unless the user chose otherwise.
  void add_to(RecordingPlan& plan, bool by_default) const;
};

struct SessionOptions {
  std::string name;
  bool starts_later = false;
  std::string keep_last_s;
  int64_t keep_megabytes = 256;
  Words range_limits;

  void declare(Options& options);
  // Opens the session's socket.
  void add_to(RecordingPlan& plan) const;
};

}  // namespace warpglass
