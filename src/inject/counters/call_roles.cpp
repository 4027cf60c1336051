#include "inject/counters/call_roles.hpp"

#include <algorithm>
#include <utility>

namespace warpglass {

CallRole role_of(std::string_view name) {
  using enum CallRole;
  // As a prefix, it would stand for every copy.
  if (name == "cuMemcpy") {
    return kMayReadBack;
  }
  // The first match counts.
  constexpr std::pair<std::string_view, CallRole> kRoles[] = {
      {"cuLaunchKernel", kLaunch},
      {"cuLaunchCooperativeKernelMultiDevice", kOldLaunch},
      {"cuLaunchCooperativeKernel", kLaunch},
      {"cuLaunchHostFunc", kWaits},
      {"cuLaunch", kOldLaunch},
      {"cuGraphLaunch", kGraphLaunch},
      {"cuStreamAddCallback", kWaits},
      {"cuStreamBatchMemOp", kWaits},
      {"cuStreamWait", kWaits},
      {"cuWaitExternalSemaphoresAsync", kWaitsForOutside},
      {"cuStreamDestroy", kDestroyStream},
      {"cuMemcpyDtoHAsync_v2", kMayReadBackAsync},
      {"cuMemcpyDtoH_v2", kMayReadBack},
      {"cuMemcpyAsync", kMayReadBackAsync},
      {"cuMemcpy_ptds", kMayReadBack},
      {"cuMemcpy", kWritesMemory},
      {"cuMemset", kWritesMemory},
      {"cuMemAlloc", kWritesMemory},
      {"cuMemFree", kWritesMemory},
      {"cuMemMap", kWritesMemory},
      {"cuMemUnmap", kWritesMemory},
      {"cuStreamBeginCapture", kBeginCapture},
      {"cuStreamEndCapture", kEndCapture},
      {"cuGraphInstantiate", kInstantiate},
      {"cuGraphExecUpdate", kUpdateGraph},
      {"cuGraphExecDestroy", kDestroyGraph},
      {"cuGraphExecGet", kNone},
      {"cuGraphExec", kChangeGraph},
      {"cuGraphNodeSetEnabled", kChangeGraph},
      {"cuModuleLoad", kLoadModule},
      {"cuModuleGetFunctionCount", kNone},
      {"cuModuleGetFunction", kGetFunction},
      {"cuProfilerStart", kProfilerStart},
      {"cuProfilerStop", kProfilerStop}};
  const auto* found =
      std::ranges::find_if(kRoles, [&](const auto& role) { return name.starts_with(role.first); });
  return found != std::end(kRoles) ? found->second : kNone;
}

}  // namespace warpglass
