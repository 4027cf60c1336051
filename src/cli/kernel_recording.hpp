// Measuring kernels as a further run of a report that exists, as `diagnose` does.
#pragma once

#include "cli/recording.hpp"
#include "counters/recording_plan.hpp"

namespace warpglass {

struct KernelRun {
  Recorded recorded;
  bool has_counters = false;  // If not, the report's notices say why and what to do.
};

// Runs the plan's program again, within the same capture window, measures `targets` with the set
// `full`, and ends the program once all are measured. Throws Error, before running anything, where
// NVIDIA's counter libraries are not installed.
KernelRun measure_kernels(RecordingPlan plan, std::vector<KernelTarget> targets,
                          const Path& report);

}  // namespace warpglass
