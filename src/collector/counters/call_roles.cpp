#include "collector/counters/call_roles.hpp"

#include <algorithm>
#include <utility>

namespace warpglass {

Role role_of(std::string_view name) {
  using enum Role;
  // The first match counts.
  constexpr std::pair<std::string_view, Role> kRoles[] = {
      {"cuLaunchKernel", kLaunch},
      {"cuLaunchCooperativeKernel", kLaunch},
      {"cuGraphLaunch", kGraphLaunch},
      {"cuMemAllocManaged", kSharesMemory},
      {"cuIpcGetMemHandle", kSharesMemory},
      {"cuIpcOpenMemHandle", kSharesMemory},
      {"cuMemExportToShareableHandle", kSharesMemory},
      {"cuMemImportFromShareableHandle", kSharesMemory},
      {"cuCtxEnablePeerAccess", kSharesMemory},
      {"cuMemHostAlloc", kPinsMemory},
      {"cuMemAllocHost", kPinsMemory},
      {"cuMemHostRegister", kPinsMemory},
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
