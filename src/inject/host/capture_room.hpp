// The buffers that taking a stack needs, which are kept off the thread's own (see off_stack.hpp).
#pragma once

#include <array>

#include "journal/host_records.hpp"
#include "stacks/python/python_frames.hpp"

namespace warpglass {

// Each frame adds to the time of every call that has a stack.
constexpr size_t kDeepestNativeStack = 128;

// Each list has one more place, which shows that a stack goes on.
struct CaptureRoom {
  std::array<uint64_t, kDeepestNativeStack + 1> addresses;
  std::array<RawFrame, kDeepestNativeStack + 1> native_frames;
  std::array<uint64_t, kDeepestPythonStack + 1> python_frames;
  std::array<char, 1024> text;
};

}  // namespace warpglass
