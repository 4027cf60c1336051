// What the recorder knows of a run before it starts.
#pragma once

#include "recorder/environment.hpp"

namespace warpglass {

void describe_run(const RecordingPlan& plan, const Environment& environment, RecordSink& sink);

// The plan's settings, with the copies of CUPTI that the collector may choose from.
std::map<std::string, std::string> collector_settings(const RecordingPlan& plan);

}  // namespace warpglass
