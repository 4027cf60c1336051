// What the user asked to have recorded of the host.
#pragma once

#include <array>

#include "inject/core/writing.hpp"
#include "inject/host/capture.hpp"
#include "nvidia/cuda_calls.hpp"

namespace warpglass {

constexpr Ticks kNever = ~Ticks{0};

struct HostSettings {
  Ticks os_threshold = 0;
  Ticks blocking_time = 0;  // A call that took this long is likely to block again.
  StackParts host_parts;
  bool python_at_cuda_calls = false;
  bool native_at_library_calls = false;
  // How long a CUDA call of each category must take to get its native stack.
  std::array<Ticks, kCallCategoryNames.size()> cuda_thresholds{};
};

extern constinit HostSettings host_settings;
// Other libraries' constructors call the shims before ours has run.
extern constinit std::atomic<bool> is_host_prepared;

void read_host_settings();

// Whether what the calling thread does now belongs in the recording.
inline bool is_host_recorded() {
  return is_host_prepared.load(std::memory_order_acquire) && is_recording() &&
         !this_thread.is_inside_collector;
}

}  // namespace warpglass
