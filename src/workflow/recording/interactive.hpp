// `kernels --interactive`.
#pragma once

#include "report/store/report.hpp"
#include "workflow/counters/recording_plan.hpp"
#include "workflow/recording/recording.hpp"

namespace warpglass {

// Prints the measurements of these ids.
using ShowMeasured = std::function<void(const Report&, const std::vector<std::string>& ids)>;

// Records a counter run whose launches the user chooses at a prompt.
Recorded record_interactively(CounterRequest request, RecordingPlan plan, ReportOutput output,
                              const ShowMeasured& show);

}  // namespace warpglass
