#include "inject/watch/watch.hpp"

#include <string>

#include "inject/core/writing.hpp"
#include "inject/watch/driver.hpp"
#include "inject/watch/driver_calls.hpp"
#include "inject/watch/late_tracing.hpp"
#include "inject/watch/launch_timing.hpp"
#include "journal/watch_records.hpp"

namespace warpglass {

bool start_watching() {
  static constinit std::atomic<bool> has_started;
  const std::string_view mode = setting(kWatchSetting);
  if (mode.empty() || has_started.exchange(true) || attach() == nullptr) {
    return traces_late();
  }
  if (const char* missing = look_up_watch_driver()) {
    tell_user(std::string("GPU work was not watched: the driver lacks ") + missing +
              ". Use one for CUDA 12 or later.");
  }
  if (mode == kWatchAll && do_streams_share_queue()) {
    tell_user(
        "Kernels were counted but not timed: with CUDA_DEVICE_MAX_CONNECTIONS=1, timing one would "
        "keep other streams from running beside it. `warpglass start` records their times.");
  }
  if (mode != kWatchAfterPhases) {
    watch_driver_calls(mode == kWatchAll        ? Watched::kGpuTimes
                       : mode == kWatchCaptures ? Watched::kCaptures
                                                : Watched::kCalls);
  }
  if (traces_late()) {
    trace_when_needed();
  }
  return traces_late();
}

}  // namespace warpglass
