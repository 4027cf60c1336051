// Makes the program get each signal once, as it would without us.
//
// A signal sent to the recorder alone must be passed on. One sent to the whole process group, as
// Ctrl-C and job schedulers do, must not, and nothing in a signal tells the two apart. So a witness
// process sits in the group: what it gets too, the program has already had.
#pragma once

#include "record/recorder/program.hpp"

namespace warpglass {

class SignalRelay {
 public:
  // Blocks the signals in the calling thread, and so in all that it starts.
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  const InheritedSignals& inherited() const { return inherited_; }

  // Readable when `relay` has work, or a child has ended.
  int fd() const { return signals_.get(); }

  // Passes waiting signals on to `pid`, unless that is 0. Returns the last that asks for an end.
  int relay(int pid);

 private:
  bool witness_saw(int signal);

  InheritedSignals inherited_{};
  FileDescriptor signals_;
  FileDescriptor witness_;
  int witness_pid_ = -1;
  std::map<int, int> witnessed_;  // How often it had each signal that we have yet to take.
};

}  // namespace warpglass
