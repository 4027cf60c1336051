#include "inject/cuda/launch_calls.hpp"

#include <string_view>

namespace warpglass {
namespace {

constinit CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                           .value = {.cooperative = 1}};

template <class Params>
Launch plain_launch(const Params& call) {
  return {call.f,
          {call.gridDimX, call.gridDimY, call.gridDimZ, call.blockDimX, call.blockDimY,
           call.blockDimZ, call.sharedMemBytes, call.hStream},
          call.kernelParams};
}

}  // namespace

std::optional<Launch> launch_of(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  Launch launch;
  // Each call has the same parameters as its variant for per-thread streams.
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz: {
      const auto& params = *static_cast<const cuLaunchKernel_params*>(call.functionParams);
      launch = plain_launch(params);
      launch.extra = params.extra;
      break;
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
      launch =
          plain_launch(*static_cast<const cuLaunchCooperativeKernel_params*>(call.functionParams));
      launch.config.attrs = &cooperative;
      launch.config.numAttrs = 1;
      break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: {
      const auto& params = *static_cast<const cuLaunchKernelEx_params*>(call.functionParams);
      if (params.config == nullptr) {
        return std::nullopt;
      }
      launch = {params.f, *params.config, params.kernelParams, params.extra};
      break;
    }
    default:
      return std::nullopt;
  }
  launch.name = call.symbolName;
  return launch;
}

cuGraphLaunch_params* graph_launch_of(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const bool is_graph_launch = id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch ||
                               id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz;
  return is_graph_launch
             ? static_cast<cuGraphLaunch_params*>(const_cast<void*>(call.functionParams))
             : nullptr;
}

bool uses_per_thread_stream(const char* call_name) {
  const std::string_view name = call_name;
  return name.find("_ptsz") != std::string_view::npos ||
         name.find("_ptds") != std::string_view::npos;
}

CUstream explicit_stream(CUstream stream, const CUpti_CallbackData& call) {
  return stream == nullptr && uses_per_thread_stream(call.functionName) ? CU_STREAM_PER_THREAD
                                                                        : stream;
}

}  // namespace warpglass
