// A program may forbid itself system calls (seccomp) or the time stamp counter, and would then be
// killed for one of ours. So the collector stands in front of `prctl` and `syscall`, and leaves the
// process for good just before such a request: it reads no clock, makes no system call, allocates
// nothing, and is not loaded into the programs that the process starts. The whole process is left,
// since new threads inherit a sandbox and a filter can be put on all threads at once.
#pragma once

#include <atomic>
#include <cstdint>

namespace warpglass {

extern constinit std::atomic<bool> has_sandbox;

// From then on is_recording() is false and now() is 0.
inline bool is_sandboxed() { return has_sandbox.load(); }

// Held around whatever may make a system call, malloc included, and false where none is allowed. A
// thread that asks for a sandbox waits until no other holds one. Too slow for a hot path.
class OwnSystemCalls {
 public:
  OwnSystemCalls();
  OwnSystemCalls(const OwnSystemCalls&) = delete;
  OwnSystemCalls& operator=(const OwnSystemCalls&) = delete;
  ~OwnSystemCalls() { --holders_; }

  explicit operator bool() const { return is_allowed_; }

 private:
  std::atomic<int32_t>& holders_;
  bool is_allowed_;
};

// Whether this entry of an environment leads a program to load the collector or a shim.
bool names_collector(const char* assignment);
// Blanks that part of it. In place, so that other threads can read the environment meanwhile.
void hide_collector(char* assignment);

}  // namespace warpglass
