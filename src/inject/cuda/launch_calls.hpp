// The parameters of the driver's calls that launch kernels and graphs. The runtime makes them too.
#pragma once

#include <cupti.h>

#include <optional>

namespace warpglass {

// One launch of a kernel, in a form that can be made again.
struct Launch {
  CUfunction function = nullptr;  // It may also be a CUkernel.
  CUlaunchConfig config{};
  void** parameters = nullptr;
  void** extra = nullptr;
  const char* name = nullptr;  // Where CUPTI gave one.
};

// Empty for a call that launches no kernel.
std::optional<Launch> launch_of(CUpti_CallbackId id, const CUpti_CallbackData& call);

// Null for a call that launches no graph.
cuGraphLaunch_params* graph_launch_of(CUpti_CallbackId id, const CUpti_CallbackData& call);

// Whether a null stream in this call means the thread's own.
bool uses_per_thread_stream(const char* call_name);

// A handle that means to any other call what `stream` means to this one.
CUstream explicit_stream(CUstream stream, const CUpti_CallbackData& call);

}  // namespace warpglass
