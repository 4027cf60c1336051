// The counters' entry from CUPTI: launches, graphs, modules, and the calls that bear on a replay.
#include <cstdlib>
#include <map>

#include "collector/counters/call_roles.hpp"
#include "collector/counters/choosing.hpp"
#include "collector/counters/graph_launches.hpp"
#include "collector/counters/pinned_memory.hpp"
#include "collector/counters/plan.hpp"
#include "collector/cuda/calls.hpp"
#include "collector/cuda/tracing.hpp"
#include "collector/guest.hpp"
#include "collector/writing.hpp"

namespace warpglass {
namespace {

constinit Role roles[kMostIds];
constinit pid_t measuring_pid = 0;
// Waiting for the device would spoil a capture, so nothing is measured during one.
constinit std::atomic<int> open_captures;
constinit std::atomic<bool> has_exit_handler;

struct Devices {
  std::mutex mutex;
  std::map<CUdevice, DeviceMeasurements> by_ordinal;
};

Devices& all() {
  static Devices& devices = *new Devices;
  return devices;
}

// What a call's entry leaves for its exit.
struct OpenCall {
  std::unique_lock<std::mutex> lock;
  DeviceMeasurements* device = nullptr;
  std::optional<DivertedLaunch> graph;
};
constinit thread_local OpenCall* open_call = nullptr;
constinit thread_local uint32_t open_correlation = 0;

void rest_all(CUcontext ending) {
  forget_graph_stand_in(ending);
  std::unique_lock lock(all().mutex);
  std::vector<DeviceMeasurements*> devices;
  for (auto& [ordinal, device] : all().by_ordinal) {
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
  call.device = &all().by_ordinal.try_emplace(ordinal, ordinal).first->second;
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

void enter(Role role, CUpti_CallbackId id, const CUpti_CallbackData& data) {
  if (role == Role::kBeginCapture) {
    ++open_captures;
  } else if (role == Role::kLoadModule) {
    note_loading_module();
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
  if (cuGraphLaunch_params* graph = graph_launch_of(id, data)) {
    open_call->graph = divert_graph_launch(*open_call->device, *graph, data);
  } else if (std::optional<Launch> launch = launch_of(id, data)) {
    launch->config.hStream = explicit_stream(launch->config.hStream, data);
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
    leave_graph_out(static_cast<CUgraphExec>(words[0]),
                    "single nodes of it were changed after it was instantiated");
  } else if (role == Role::kDestroyGraph) {
    leave_graph_out(static_cast<CUgraphExec>(words[0]), "its making was not seen");
  } else if (role == Role::kLoadModule) {
    note_loaded_module(*static_cast<CUmodule*>(words[0]));
  } else if (role == Role::kGetFunction) {
    const auto& params = *static_cast<const cuModuleGetFunction_params*>(data.functionParams);
    note_function(*params.hfunc, params.hmod, params.name);
  } else if (role == Role::kProfilerStart || role == Role::kProfilerStop) {
    set_profiler_started(role == Role::kProfilerStart);
  }
}

void leave(Role role, CUpti_CallbackId id, const CUpti_CallbackData& data) {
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
  if (call->graph) {
    run_diverted_launch(*call->device, *call->graph, *graph_launch_of(id, data), succeeded);
  } else if (call->device != nullptr) {
    call->device->after_launch(succeeded);
  }
  end_recording_if_done();
}

void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  const auto* module = static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    note_cubin(module->moduleId, {module->pCubin, module->cubinSize});
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    forget_module(module->moduleId);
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
  attempt([&] {
    call.callbackSite == CUPTI_API_ENTER ? enter(role, id, call) : leave(role, id, call);
  });
}

bool start() {
  if (setting("replay_mode").empty()) {
    return false;
  }
  measuring_pid = getpid();
  for_each_named_call([](CUpti_CallbackDomain domain, CUpti_CallbackId id, const char* name) {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && role_of(name) != Role::kNone) {
      roles[id] = role_of(name);
      keep_callback(domain, id);
    }
  });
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
