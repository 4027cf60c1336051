// The options for sampling whole GPUs.
#pragma once

#include "record/recorder/recorder.hpp"
#include "ui/cli/options.hpp"

namespace warpglass {

// The highest rate at which all the metrics of a busy GPU can be read. Verdicts need them all.
constexpr int64_t kSustainedSampleHz = 5000;

struct GpuMetricsOptions {
  std::string devices;
  int64_t frequency_hz = 10000;

  void declare(Options& options);
  // `by_default` samples the program's GPUs, where permitted, unless the user chose otherwise.
  void add_to(RecordingPlan& plan, bool by_default) const;
};

}  // namespace warpglass
