// What each call of the driver means to a counter run.
#pragma once

#include <cstdint>
#include <string_view>

namespace warpglass {

enum class Role : uint8_t {
  kNone,
  kLaunch,
  kGraphLaunch,
  kWritesMemory,  // It must not run on another thread while memory is being restored.
  kSharesMemory,
  kPinsMemory,
  kBeginCapture,
  kEndCapture,
  kInstantiate,
  kUpdateGraph,
  kChangeGraph,
  kDestroyGraph,
  kLoadModule,
  kGetFunction,
  kProfilerStart,
  kProfilerStop,
};

// By CUPTI's name for the call.
Role role_of(std::string_view name);

}  // namespace warpglass
