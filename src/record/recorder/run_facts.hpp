// What the recorder knows of a run before it starts.
#pragma once

#include "record/recorder/environment.hpp"

namespace warpglass {

// The words as one line with its secrets masked, which is how a report may hold a command.
std::string stored_command(std::vector<std::string> words);

void describe_run(const RecordingPlan& plan, const Environment& environment, RecordSink& sink);

// The plan's settings, with the copies of CUPTI that the collector may choose from.
std::map<std::string, std::string> collector_settings(const RecordingPlan& plan);

}  // namespace warpglass
