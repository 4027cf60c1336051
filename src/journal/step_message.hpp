// Stepping. At each point a thread connects to the prompt's socket, sends a StepMessage, and waits
// for one byte. Other threads wait in the socket's queue, so the whole program stands still, and no
// lock is left behind if either side dies. Once the socket is gone the program runs free.
//
// A thread that is told to measure keeps the connection. It sends one byte once the launch has been
// made, and waits again.
#pragma once

#include <array>
#include <cstdint>

namespace warpglass {

constexpr const char* kStepSocketSetting = "step_socket";

struct StepMessage {
  enum Kind : uint32_t { kCall, kLaunch, kRangeStart, kRangeEnd };
  Kind kind;
  int32_t pid;
  int32_t tid;
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  char name[4096];  // Sent only as far as it is used.
};

enum class StepAnswer : char { kGoOn = 'g', kMeasure = 'm' };

}  // namespace warpglass
