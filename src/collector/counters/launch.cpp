#include "collector/counters/launch.hpp"

#include <span>

#include "collector/counters/vendor_calls.hpp"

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
  if (launch.config.hStream == nullptr && std::string_view(call.functionName).ends_with("_ptsz")) {
    launch.config.hStream = CU_STREAM_PER_THREAD;
  }
  launch.name = call.symbolName;
  return launch;
}

LaunchShape shape_of(const Launch& launch, const Function& function, CUdevice device) {
  const CUlaunchConfig& config = launch.config;
  LaunchShape shape{.code_hash = function.code_hash,
                    .device = static_cast<uint32_t>(device),
                    .grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
                    .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
                    .registers = function.registers,
                    .static_shared_bytes = function.static_shared_bytes,
                    .dynamic_shared_bytes = config.sharedMemBytes,
                    .local_bytes_per_thread = function.local_bytes};
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      const auto& cluster = attribute.value.clusterDim;
      shape.cluster = {cluster.x, cluster.y, cluster.z};
    }
  }
  return shape;
}

uint32_t hash_of_sizes(const Launch& launch, const Function& function) {
  // Smaller than the bits of any address, or of a real number of a usual size.
  constexpr uint64_t kLargest32 = uint64_t{1} << 29;
  constexpr uint64_t kLargest64 = uint64_t{1} << 33;
  std::string sizes;
  for (size_t i = 0; launch.parameters != nullptr && i < function.parameter_bytes.size(); ++i) {
    const size_t bytes = function.parameter_bytes[i];
    uint64_t value = 0;
    if (bytes == 4 || bytes == 8) {
      std::memcpy(&value, launch.parameters[i], bytes);
    }
    sizes += std::to_string(value < (bytes == 4 ? kLargest32 : kLargest64) ? value : 0) + ' ';
  }
  return std::hash<std::string>()(sizes);
}

void run(const Launch& launch) {
  DRIVER(cuLaunchKernelEx, &launch.config, launch.function, launch.parameters, launch.extra);
}

}  // namespace warpglass
