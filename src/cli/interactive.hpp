// `kernels --interactive`.
#pragma once

#include "cli/kernel_pages.hpp"
#include "cli/recording.hpp"
#include "counters/recording_plan.hpp"

namespace warpglass {

// Takes the place of `plan_counters`: the user chooses the launches at a prompt, and sees each
// measurement as `pages` asks.
void plan_interactive(CounterRequest request, const PageFlags& pages, RecordingPlan& plan,
                      ReportOutput& output);

}  // namespace warpglass
