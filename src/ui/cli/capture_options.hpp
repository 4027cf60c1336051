// The options that say what to run, when to record it, and where the report goes. `profile` and
// `diagnose` share them.
#pragma once

#include "ui/cli/options.hpp"
#include "workflow/recording/recording.hpp"

namespace warpglass {

struct CaptureOptions {
  Words command;
  std::string output;
  bool overwrites = false;
  Words variables;
  bool shows_output = true;
  std::string wait = "workers";

  double delay_s = 0;
  double duration_s = 0;
  std::string range = "none";
  std::string nvtx_range;
  std::string range_end = "stop";
  std::string kill;

  std::string graphs = "node";
  std::string included_domains;
  std::string excluded_domains;
  bool traces_memory = true;
  bool traces_all_calls = false;

  bool shares_gpu = false;

  void declare(Options& options);
  // For the commands that take counters.
  void declare_sharing(Options& options);
  // Only the first group above: what to run, and where the report goes.
  void declare_run(Options& options);

  // `trace` is the list that -t takes. Fails on options that make no sense.
  RecordingPlan make_plan(const Words& trace) const;
  ReportOutput make_output() const { return {.pattern = output, .overwrites = overwrites}; }
};

}  // namespace warpglass
