// `kernels --interactive`: reads commands from a terminal or a pipe, and steps the program.
#pragma once

#include "record/recorder/recorder.hpp"

namespace warpglass {

// Both run on the prompt's thread.
struct PromptOutlet {
  // Prints the measurements of these ids, which are in the journal by now.
  std::function<void(const std::vector<std::string>& ids)> show;
  // The program is about to be ended at the user's word.
  std::function<void()> on_quit;
};

// Makes a counter run stand at its first launch, call or range. Standard input then belongs to the
// prompt, and the program gets none.
void plan_stepping(RecordingPlan& plan, PromptOutlet outlet);

}  // namespace warpglass
