// The options that say what to trace.
#pragma once

#include "cli/options.hpp"
#include "recorder/recorder.hpp"

namespace warpglass {

struct HostOptions {
  Words trace = {"cuda", "nvtx"};

  void declare(Options& options);

  // What of `trace` can be recorded. Fails on an unknown name.
  Words checked_trace() const;

  void add_to(RecordingPlan& plan) const;
};

}  // namespace warpglass
