// Ending by a signal without leaving scratch folders behind, which may hold whole reports.
#pragma once

#include "base/files.hpp"

namespace warpglass {

// While one exists, Ctrl-C, SIGTERM, SIGHUP and a closed pipe remove every ScratchFolder, and then
// end the process as they would have. A signal that is ignored, as under nohup, stays ignored.
// Make it before any thread starts.
class CleanInterruption {
 public:
  CleanInterruption();
  CleanInterruption(const CleanInterruption&) = delete;
  CleanInterruption& operator=(const CleanInterruption&) = delete;
  ~CleanInterruption();

  // For a command that serves until it is interrupted: it then exits with 0.
  static void is_the_usual_end();
};

// For scratch folders and partial files. Both wait for ever once the process is ending.
void remove_if_interrupted(const Path& folder);
void forget_if_interrupted(const Path& folder);

}  // namespace warpglass
