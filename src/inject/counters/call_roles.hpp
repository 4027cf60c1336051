// What each call of the driver means to a counter run.
#pragma once

#include <cstdint>
#include <string_view>

namespace warpglass {

enum class CallRole : uint8_t {
  kNone,
  // These pass the gate of gate.hpp.
  kLaunch,
  kGraphLaunch,
  kOldLaunch,         // By a call whose kernel and stream are not read.
  kWaits,             // It enqueues a wait, on the stream that is its first argument.
  kWaitsForOutside,   // The same, with the stream as its fourth.
  kWritesMemory,      // It must not run on another thread while memory is being restored.
  kMayReadBack,       // The same. Its arguments are a destination, a source and a size.
  kMayReadBackAsync,  // And then a stream.
  kBeginCapture,
  // These do not.
  kEndCapture,
  kDestroyStream,
  kInstantiate,
  kUpdateGraph,
  kChangeGraph,
  kDestroyGraph,
  kLoadModule,
  kGetFunction,
  kProfilerStart,
  kProfilerStop,
};

inline bool passes_gate(CallRole role) {
  return role >= CallRole::kLaunch && role <= CallRole::kBeginCapture;
}
inline bool may_enqueue_waiter(CallRole role) {
  return role >= CallRole::kLaunch && role <= CallRole::kWaitsForOutside;
}

// By CUPTI's name for the call.
CallRole role_of(std::string_view name);

}  // namespace warpglass
