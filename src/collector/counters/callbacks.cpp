// The counters' entry from CUPTI: launches, graphs, modules, and the calls that bear on a replay.
#include <cstdlib>
#include <map>

#include "collector/counters/choosing.hpp"
#include "collector/counters/device_measurements.hpp"
#include "collector/counters/graph_unrolling.hpp"
#include "collector/counters/pinned_memory.hpp"
#include "collector/counters/plan.hpp"
#include "collector/cuda/calls.hpp"
#include "collector/cuda/tracing.hpp"
#include "collector/guest.hpp"
#include "collector/writing.hpp"

namespace warpglass {
namespace {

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
  kGetFunction,
  kProfilerStart,
  kProfilerStop,
};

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
      {"cuModuleGetFunctionCount", kNone},
      {"cuModuleGetFunction", kGetFunction},
      {"cuProfilerStart", kProfilerStart},
      {"cuProfilerStop", kProfilerStop}};
  const auto* found =
      std::ranges::find_if(kRoles, [&](const auto& role) { return name.starts_with(role.first); });
  return found != std::end(kRoles) ? found->second : kNone;
}

constexpr CUpti_CallbackId kMostIds = 2048;
constinit Role roles[kMostIds];
constinit pid_t measuring_pid = 0;
// Waiting for the device would spoil a capture, so nothing is measured during one.
constinit std::atomic<int> open_captures;
constinit std::atomic<bool> has_exit_handler;

struct Everything {
  std::mutex mutex;
  std::map<CUdevice, DeviceMeasurements> devices;
  std::map<CUgraphExec, std::shared_ptr<const UnrolledGraph>> graphs;
  std::map<CUgraphExec, std::string> left_out_graphs;  // With the reason.
  std::map<CUcontext, GraphStandIn> stand_ins;
};

Everything& all() {
  static Everything& everything = *new Everything;
  return everything;
}

// What a call's entry leaves for its exit.
struct OpenCall {
  std::unique_lock<std::mutex> lock;
  DeviceMeasurements* device = nullptr;
  CUgraphExec graph_handle = nullptr;  // Set while the stand-in takes its place.
  std::shared_ptr<const UnrolledGraph> graph;
  std::vector<DeviceMeasurements::Measurement*> measurements;  // For each step.
  const GraphStandIn* stand_in = nullptr;
};
constinit thread_local OpenCall* open_call = nullptr;
constinit thread_local uint32_t open_correlation = 0;

void rest_all(CUcontext ending) {
  std::unique_lock lock(all().mutex);
  all().stand_ins.erase(ending);
  std::vector<DeviceMeasurements*> devices;
  for (auto& [ordinal, device] : all().devices) {
    devices.push_back(&device);
  }
  lock.unlock();
  for (DeviceMeasurements* device : devices) {
    // A thread that is measuring may be waiting for a kernel that never ends.
    if (const std::unique_lock held(device->mutex, std::try_to_lock); held) {
      device->rest(ending);
    }
  }
}

void rest_at_exit() {
  if (getpid() == measuring_pid) {
    const InsideCollector inside;
    guarded([] { rest_all(nullptr); });
  }
}

void hold_device(OpenCall& call) {
  CUdevice ordinal = 0;
  DRIVER(cuCtxGetDevice, &ordinal);
  std::unique_lock lock(all().mutex);
  call.device = &all().devices.try_emplace(ordinal, ordinal).first->second;
  lock.unlock();
  call.lock = std::unique_lock(call.device->mutex);
}

void note_first_launch() {
  note_launch();
  if (!has_exit_handler.exchange(true)) {
    // Handlers run in reverse order, so this one runs before those that tear CUDA down.
    std::atexit(rest_at_exit);
  }
}

CUstream stream_of_graph_launch(const CUpti_CallbackData& data) {
  CUstream stream = static_cast<const cuGraphLaunch_params*>(data.functionParams)->hStream;
  return stream == nullptr && std::string_view(data.functionName).ends_with("_ptsz")
             ? CU_STREAM_PER_THREAD
             : stream;
}

CUgraphExec& graph_in(const CUpti_CallbackData& data) {
  return static_cast<cuGraphLaunch_params*>(const_cast<void*>(data.functionParams))->hGraph;
}

void leave_out(CUgraphExec handle, const std::string& reason) {
  const std::lock_guard lock(all().mutex);
  all().graphs.erase(handle);
  all().left_out_graphs[handle] = reason;
}

void remember_graph(CUgraphExec handle, CUgraph source) {
  try {
    const auto graph = std::make_shared<UnrolledGraph>(source);
    const std::lock_guard lock(all().mutex);
    all().graphs[handle] = graph;
    all().left_out_graphs.erase(handle);
  } catch (const Refusal& refusal) {
    leave_out(handle, refusal.reason);
  }
}

void enter_graph(OpenCall& call, const CUpti_CallbackData& data) {
  CUgraphExec handle = graph_in(data);
  std::unique_lock lock(all().mutex);
  if (const auto reason = all().left_out_graphs.extract(handle)) {
    tell_user("The kernels of a graph were not measured, because " + reason.mapped() +
              ". Run the program without graphs to measure them.");
  }
  if (!all().graphs.contains(handle)) {
    return;
  }
  call.graph = all().graphs[handle];
  lock.unlock();
  for (const GraphStep& step : call.graph->steps()) {
    const bool is_kernel = step.type == CU_GRAPH_NODE_TYPE_KERNEL;
    call.measurements.push_back(
        is_kernel ? call.device->measurement_of(data.context,
                                                launch_of(step, stream_of_graph_launch(data)))
                  : nullptr);
  }
  if (std::ranges::any_of(call.measurements, std::identity())) {
    lock.lock();
    GraphStandIn& stand_in = all().stand_ins.try_emplace(data.context, data.context).first->second;
    lock.unlock();
    graph_in(data) = stand_in.arm();
    call.stand_in = &stand_in;
    call.graph_handle = handle;
  }
}

void leave_graph(const OpenCall& call, const CUpti_CallbackData& data, bool succeeded) {
  graph_in(data) = call.graph_handle;
  if (!succeeded || !call.stand_in->did_run()) {
    leave_out(call.graph_handle, "this driver launches a graph only as a whole");
    return;
  }
  CUstream stream = stream_of_graph_launch(data);
  for (size_t i = 0; i < call.measurements.size(); ++i) {
    const GraphStep& step = call.graph->steps()[i];
    if (call.measurements[i] != nullptr) {
      call.device->before_launch(*call.measurements[i], data.context, launch_of(step, stream));
    }
    const bool ran = attempt([&] { run(step, stream); });
    call.device->after_launch(ran);
    if (!ran) {
      tell_user(
          "The program's results may be wrong, because a node of a graph failed when it was run by "
          "itself. Run the program without graphs.");
      leave_out(call.graph_handle, "one of its nodes does not run by itself");
    }
  }
}

void enter(Role role, CUpti_CallbackId id, const CUpti_CallbackData& data) {
  if (role == Role::kBeginCapture) {
    ++open_captures;
  }
  const bool holds_device = role == Role::kLaunch || role == Role::kGraphLaunch ||
                            role == Role::kWritesMemory || role == Role::kBeginCapture;
  if (!holds_device || data.context == nullptr || open_call != nullptr) {
    return;
  }
  open_call = new OpenCall;
  open_correlation = data.correlationId;
  hold_device(*open_call);
  if (open_captures > 0 || role == Role::kWritesMemory) {
    return;
  }
  note_first_launch();
  if (role == Role::kGraphLaunch) {
    enter_graph(*open_call, data);
  } else if (const std::optional<Launch> launch = launch_of(id, data)) {
    if (auto* measurement = open_call->device->measurement_of(data.context, *launch)) {
      open_call->device->before_launch(*measurement, data.context, *launch);
    }
  }
}

void note_success(Role role, const CUpti_CallbackData& data) {
  // Each family of calls starts with the same handles in all its versions.
  const auto* words = static_cast<void* const*>(data.functionParams);
  if (role == Role::kSharesMemory) {
    forbid_automatic_replay(
        "the program has managed memory, or shares memory with another GPU or process");
  } else if (role == Role::kPinsMemory) {
    note_pinning(reinterpret_cast<size_t>(words[1]));
  } else if (role == Role::kInstantiate) {
    remember_graph(*static_cast<CUgraphExec*>(words[0]), static_cast<CUgraph>(words[1]));
  } else if (role == Role::kUpdateGraph) {
    remember_graph(static_cast<CUgraphExec>(words[0]), static_cast<CUgraph>(words[1]));
  } else if (role == Role::kChangeGraph) {
    leave_out(static_cast<CUgraphExec>(words[0]),
              "single nodes of it were changed after it was instantiated");
  } else if (role == Role::kDestroyGraph) {
    leave_out(static_cast<CUgraphExec>(words[0]), "its making was not seen");
  } else if (role == Role::kGetFunction) {
    const auto& params = *static_cast<const cuModuleGetFunction_params*>(data.functionParams);
    note_function(*params.hfunc, params.name);
  } else if (role == Role::kProfilerStart || role == Role::kProfilerStop) {
    set_profiler_started(role == Role::kProfilerStart);
  }
}

void leave(Role role, const CUpti_CallbackData& data) {
  const CUresult result = *static_cast<const CUresult*>(data.functionReturnValue);
  const bool succeeded = result == CUDA_SUCCESS;
  // Ending a spoilt capture fails, and still ends it.
  if ((role == Role::kEndCapture && (succeeded || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                                     result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED)) ||
      (role == Role::kBeginCapture && !succeeded)) {
    --open_captures;
  }
  if (succeeded) {
    note_success(role, data);
  }
  if (open_call == nullptr || open_correlation != data.correlationId) {
    return;
  }
  const std::unique_ptr<OpenCall> call(std::exchange(open_call, nullptr));
  if (call->graph_handle != nullptr) {
    leave_graph(*call, data, succeeded);
  } else if (call->device != nullptr) {
    call->device->after_launch(succeeded);
  }
  end_recording_if_done();
}

void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    const auto& module = *static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
    note_cubin({module.pCubin, module.cubinSize});
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    forget_functions();
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING &&
             !this_thread.is_inside_collector) {
    const InsideCollector inside;
    rest_all(data.context);
  }
}

void on_callback(uint32_t domain, uint32_t id, const void* data) {
  const KeepErrno keep;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
  }
  const Role role = domain == CUPTI_CB_DOMAIN_DRIVER_API ? roles[id % kMostIds] : Role::kNone;
  if (role == Role::kNone || this_thread.is_inside_collector) {
    return;
  }
  const InsideCollector inside;
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  // A call that cannot be looked into is usually one that is about to fail, and is left alone.
  attempt(
      [&] { call.callbackSite == CUPTI_API_ENTER ? enter(role, id, call) : leave(role, call); });
}

bool start() {
  if (setting("replay_mode").empty()) {
    return false;
  }
  measuring_pid = getpid();
  for (CUpti_CallbackId id = 1; id < kMostIds; ++id) {
    const char* name = nullptr;
    if (cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS &&
        name != nullptr) {
      roles[id] = role_of(name);
    }
    if (roles[id] != Role::kNone) {
      keep_callback(CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
  }
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING}) {
    keep_callback(CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  return true;
}

const CuptiClient kCounters(start, on_callback);

// A range may start before CUDA does.
[[gnu::constructor]] void follow_ranges_from_the_start() {
  if (find_recorder() && !(setting("nvtx_include").empty() && setting("nvtx_exclude").empty())) {
    follow_start_end_ranges();
  }
}

}  // namespace
}  // namespace warpglass
