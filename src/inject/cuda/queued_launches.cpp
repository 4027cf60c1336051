// For the flight recorder: the stream and name of each launch, noted as it is made. Otherwise only
// its GPU record tells them, and a hung stream never gives one.

#include "inject/core/texts.hpp"
#include "inject/core/writing.hpp"
#include "inject/cuda/calls.hpp"
#include "inject/cuda/cupti_library.hpp"
#include "inject/cuda/launch_calls.hpp"
#include "inject/cuda/tracing.hpp"
#include "journal/live_records.hpp"

namespace warpglass {
namespace {

void on_callback(uint32_t domain, uint32_t id, const void* data) {
  const auto* call = static_cast<const CUpti_CallbackData*>(data);
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || call->callbackSite != CUPTI_API_ENTER ||
      !is_inside_recorded_call() || call->functionParams == nullptr) {
    return;
  }
  const std::optional<Launch> kernel = launch_of(id, *call);
  const cuGraphLaunch_params* graph = graph_launch_of(id, *call);
  if (!kernel && graph == nullptr) {
    return;
  }
  LaunchQueuedRecord launch{.context = call->contextUid, .correlation = call->correlationId};
  if (cupti.GetStreamIdEx(call->context, kernel ? kernel->config.hStream : graph->hStream,
                          uses_per_thread_stream(call->functionName) ? 1 : 0,
                          &launch.stream) == CUPTI_SUCCESS) {
    launch.name = kernel ? intern(kernel->name ? kernel->name : "?").id : 0;
    launch.ticks = now();
    write(launch);
  }
}

const CuptiClient kQueuedLaunches([] { return !setting("keep_last").empty(); }, on_callback);

}  // namespace
}  // namespace warpglass
