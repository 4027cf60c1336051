// The prompt's side of journal/step_message.hpp.
#pragma once

#include <optional>

#include "base/files.hpp"
#include "journal/step_message.hpp"

namespace warpglass {

struct StepPoint {
  int64_t number = 0;  // From 1.
  StepMessage::Kind kind = StepMessage::kCall;
  int tid = 0;
  std::string name;   // A kernel's is demangled.
  std::string shape;  // A launch's grid and block.
};

// Waits until `fd` can be read. False if `interrupt` can be read first.
bool wait_to_read(int fd, int interrupt);

class HeldThreads {
 public:
  HeldThreads();

  Path socket_path() const { return folder_.path() / "step"; }

  // Lets the held thread go, and holds the next that reaches a point. Empty once `interrupt` can be
  // read.
  std::optional<StepPoint> advance(int interrupt);

  // Has the held thread make its launch under measurement, and holds it just after that.
  void measure(int interrupt);

  // Lets the program run free.
  void release();

 private:
  ScratchFolder folder_;
  FileDescriptor listener_;
  FileDescriptor held_;
  int64_t points_ = 0;
};

}  // namespace warpglass
