// Starting the user's program.
#pragma once

#include <csignal>

#include "base/files.hpp"
#include "record/recorder/environment.hpp"

namespace warpglass {

// The file that a shell would run for `name`. Fails with the reason if there is none.
Path find_program(const std::string& name, const std::string& search_path);

// What the program would have inherited had we not been in between.
struct InheritedSignals {
  sigset_t mask;
  struct sigaction child_action;
};

// A child that waits before its exec. Unless released, it ends without running anything.
class HeldProgram {
 public:
  HeldProgram(const RecordingPlan& plan, const Environment& environment,
              const InheritedSignals& signals);

  int pid() const { return pid_; }

  // Fails if the exec does.
  void release();

 private:
  std::string name_;
  FileDescriptor channel_;
  int pid_;
};

}  // namespace warpglass
