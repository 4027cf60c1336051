// The manners of a guest in someone else's process.
#pragma once

#include <cerrno>

// For the few symbols that the program, CUDA and NVTX look for.
#define WARPGLASS_EXPORT extern "C" __attribute__((visibility("default")))

namespace warpglass {

class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

// Ends the recording in this process after a failure of our own, and says why.
void switch_off(const char* reason) noexcept;

// Every entry from the program that may throw goes through this.
template <class Body>
inline void guarded(const Body& body) noexcept {
  try {
    body();
  } catch (...) {
    switch_off("it ran out of memory");
  }
}

}  // namespace warpglass
