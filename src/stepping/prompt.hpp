// `kernels --interactive`: reads commands from a terminal or a pipe, and steps the program.
#pragma once

#include "recorder/recorder.hpp"

namespace warpglass {

// Makes a counter run stand at its first launch, call or range. Standard input then belongs to the
// prompt, and the program gets none. `show_measurement` prints the newest measurement, and runs on
// the prompt's thread.
void plan_stepping(RecordingPlan& plan, std::function<void()> show_measurement);

}  // namespace warpglass
