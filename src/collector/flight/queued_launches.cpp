// For the flight recorder: the stream and name of each launch, noted as it is made. Otherwise only
// its GPU record tells them, and a hung stream never gives one.

#include <optional>

#include "collector/cuda/calls.hpp"
#include "collector/cuda/cupti_library.hpp"
#include "collector/cuda/tracing.hpp"
#include "collector/texts.hpp"
#include "collector/writing.hpp"
#include "journal/live_records.hpp"

namespace warpglass {
namespace {

struct Target {
  CUstream stream;
  bool is_per_thread;
  bool is_graph = false;
};

template <class Parameters>
const Parameters& parameters(const CUpti_CallbackData& call) {
  return *static_cast<const Parameters*>(call.functionParams);
}

// The runtime launches through these too.
std::optional<Target> target_of(uint32_t id, const CUpti_CallbackData& call) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
      return Target{parameters<cuLaunchKernel_params>(call).hStream,
                    id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz};
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
      return Target{parameters<cuLaunchCooperativeKernel_params>(call).hStream,
                    id == CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz};
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: {
      const CUlaunchConfig* config = parameters<cuLaunchKernelEx_params>(call).config;
      return Target{config != nullptr ? config->hStream : nullptr,
                    id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz};
    }
    case CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz:
      return Target{parameters<cuGraphLaunch_params>(call).hStream,
                    id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz, true};
    default:
      return std::nullopt;
  }
}

void on_callback(uint32_t domain, uint32_t id, const void* data) {
  const auto* call = static_cast<const CUpti_CallbackData*>(data);
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || call->callbackSite != CUPTI_API_ENTER ||
      !is_inside_recorded_call() || call->functionParams == nullptr) {
    return;
  }
  const std::optional<Target> target = target_of(id, *call);
  LaunchQueuedRecord launch{.context = call->contextUid, .correlation = call->correlationId};
  if (target && cupti.GetStreamIdEx(call->context, target->stream, target->is_per_thread ? 1 : 0,
                                    &launch.stream) == CUPTI_SUCCESS) {
    launch.name = target->is_graph ? 0 : intern(call->symbolName ? call->symbolName : "?").id;
    launch.ticks = now();
    write(launch);
  }
}

CuptiClient queued_launches([] { return !setting("keep_last").empty(); }, on_callback);

}  // namespace
}  // namespace warpglass
