// The counters' entry from CUPTI: launches, graphs, modules, and the calls that can make work wait.
#include <cstdlib>

#include "inject/core/guest.hpp"
#include "inject/core/sandbox.hpp"
#include "inject/core/writing.hpp"
#include "inject/counters/call_roles.hpp"
#include "inject/counters/choosing.hpp"
#include "inject/counters/device_memory.hpp"
#include "inject/counters/devices.hpp"
#include "inject/counters/graph_launches.hpp"
#include "inject/counters/plan.hpp"
#include "inject/counters/traced_launches.hpp"
#include "inject/cuda/calls.hpp"
#include "inject/cuda/tracing.hpp"
#include "inject/phases/phases.hpp"
#include "inject/watch/work_names.hpp"

namespace warpglass {
namespace {

constinit CallRole roles[kMostIds];
constinit pid_t measuring_pid = 0;
constinit std::atomic<bool> has_exit_handler;

// A launch that has the GPU to itself.
struct MeasuredCall {
  DeviceMeasurements& device;
  std::optional<DivertedLaunch> graph;
  QuietGpu quiet;
};

// What a call's entry leaves for its exit. It is inside the gate unless it is being measured.
struct OpenCall {
  uint32_t correlation = 0;
  bool is_open = false;
  bool may_wait = false;
  CUstream stream = nullptr;
  TextId work = 0;  // The kernel or graph that it launches.
  MeasuredCall* measured = nullptr;
};
constinit thread_local OpenCall open_call;

void rest_at_exit() {
  if (!is_sandboxed() && getpid() == measuring_pid) {
    const InsideCollector inside;
    guarded([] { rest_devices_if_quiet(); });
  }
}

// Leaves the gate and returns the call, or stays inside where the GPU does not fall quiet.
MeasuredCall* take_gpu(DeviceMeasurements& device, std::optional<DivertedLaunch> graph) {
  // Such a launch returns only once it has ended, and so cannot be let go.
  static const char* const blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
  if (blocking != nullptr && *blocking == '1' && open_call.may_wait && plan().is_careful()) {
    return nullptr;
  }
  if (!has_exit_handler.exchange(true)) {
    // Handlers run in reverse order, so this one runs before those that tear CUDA down.
    std::atexit(rest_at_exit);
  }
  leave_gate();
  auto call = std::unique_ptr<MeasuredCall>(new MeasuredCall{device, std::move(graph)});
  if (!call->quiet || !may_still_measure()) {
    call.reset();
    enter_gate();
    return nullptr;
  }
  open_call.measured = call.release();
  if (has_let_go()) {
    rest_devices();
  }
  return open_call.measured;
}

void measure_kernel(const Launch& launch, CUcontext context) {
  DeviceMeasurements& device = current_device();
  std::unique_lock lock(device.mutex);
  Measurement* measurement = device.measurement_of(context, launch);
  const auto turn = measurement != nullptr ? device.turn_for(*measurement) : std::nullopt;
  lock.unlock();
  if (turn && take_gpu(device, std::nullopt) != nullptr) {
    device.before_launch(*turn, context, launch);
  } else if (turn) {
    lock.lock();
    DeviceMeasurements::miss_turn(*measurement);
  }
}

void measure_graph(cuGraphLaunch_params& parameters, const CUpti_CallbackData& data) {
  DeviceMeasurements& device = current_device();
  std::unique_lock lock(device.mutex);
  const std::optional<DivertedLaunch> graph = measured_graph_launch(device, parameters, data);
  lock.unlock();
  if (!graph) {
    return;
  }
  if (MeasuredCall* call = take_gpu(device, graph)) {
    divert(*call->graph, parameters);
    open_call.may_wait = false;
    return;
  }
  lock.lock();
  for (Measurement* measurement : graph->measurements) {
    if (measurement != nullptr) {
      DeviceMeasurements::miss_turn(*measurement);
    }
  }
}

// A copy to the host waits for its stream with a lock held. With an instrument set up, that lock
// keeps other threads from launching, which the stream may be waiting for. This wait holds none.
void wait_before_read_back(const CUpti_CallbackData& data, bool is_async) {
  const auto* copy = static_cast<const cuMemcpyAsync_params*>(data.functionParams);
  const auto type = memory_type_of(copy->dst);
  if ((!type || (!is_async && type == CU_MEMORYTYPE_HOST)) && copy->ByteCount > 0 &&
      !is_capturing()) {
    TRY_DRIVER(cuStreamSynchronize, explicit_stream(is_async ? copy->hStream : nullptr, data));
  }
}

void enter(CallRole role, CUpti_CallbackId id, const CUpti_CallbackData& data) {
  if (role == CallRole::kLoadModule) {
    note_loading_module();
  } else if (role == CallRole::kDestroyStream) {
    note_stream_ending();
  }
  if (!passes_gate(role) || open_call.is_open) {
    return;
  }
  if (role == CallRole::kBeginCapture) {
    note_capture_begun();
  } else if (may_enqueue_waiter(role) && (has_let_go() || holds_shared_gpu())) {
    rest_devices_if_quiet();
  }
  enter_gate();
  open_call = {.correlation = data.correlationId, .is_open = true};
  if (holds_instruments() &&
      (role == CallRole::kMayReadBack || role == CallRole::kMayReadBackAsync)) {
    wait_before_read_back(data, role == CallRole::kMayReadBackAsync);
  }
  if (!may_enqueue_waiter(role) || data.context == nullptr) {
    return;
  }
  open_call.may_wait = true;
  const bool measures = is_choosing() && !is_capturing();
  if (cuGraphLaunch_params* graph = graph_launch_of(id, data)) {
    open_call.stream = explicit_stream(graph->hStream, data);
    open_call.work = name_graph(graph->hGraph);
    attempt([&] { note_traced_graph_launch(graph->hGraph, open_call.stream, data); });
    if (measures) {
      measure_graph(*graph, data);
    }
  } else if (std::optional<Launch> launch = launch_of(id, data)) {
    open_call.stream = launch->config.hStream = explicit_stream(launch->config.hStream, data);
    if (is_capturing()) {
      return;
    }
    const auto function = describe_function(data.context, launch->function, launch->name);
    open_call.may_wait = function->may_wait;
    open_call.work = function->name_id;
    if (measures) {
      measure_kernel(*launch, data.context);
    }
  } else if (role == CallRole::kWaits || role == CallRole::kWaitsForOutside) {
    const auto* arguments = static_cast<const CUstream*>(data.functionParams);
    open_call.stream = explicit_stream(arguments[role == CallRole::kWaits ? 0 : 3], data);
  }
}

void note_graph(CUgraphExec handle, CUgraph source, CUcontext context) {
  if (plan().takes_turns()) {
    remember_graph(handle, source);
  }
  attempt([&] { note_graph_kernels(handle, source, context); });
}

void note_success(CallRole role, const CUpti_CallbackData& data) {
  // Each family of calls starts with the same handles in all its versions.
  const auto* words = static_cast<void* const*>(data.functionParams);
  if (role == CallRole::kInstantiate) {
    note_graph(*static_cast<CUgraphExec*>(words[0]), static_cast<CUgraph>(words[1]), data.context);
  } else if (role == CallRole::kUpdateGraph) {
    note_graph(static_cast<CUgraphExec>(words[0]), static_cast<CUgraph>(words[1]), data.context);
  } else if (role == CallRole::kChangeGraph) {
    leave_graph_out(static_cast<CUgraphExec>(words[0]),
                    "single nodes of it were changed after it was instantiated");
    forget_graph_kernels(static_cast<CUgraphExec>(words[0]));
  } else if (role == CallRole::kDestroyGraph) {
    forget_graph(static_cast<CUgraphExec>(words[0]));
    forget_graph_kernels(static_cast<CUgraphExec>(words[0]));
  } else if (role == CallRole::kLoadModule) {
    note_loaded_module(*static_cast<CUmodule*>(words[0]));
  } else if (role == CallRole::kGetFunction) {
    const auto& params = *static_cast<const cuModuleGetFunction_params*>(data.functionParams);
    note_function(*params.hfunc, params.hmod, params.name);
  } else if (role == CallRole::kProfilerStart || role == CallRole::kProfilerStop) {
    set_profiler_started(role == CallRole::kProfilerStart);
  }
}

void leave(CallRole role, CUpti_CallbackId id, const CUpti_CallbackData& data) {
  const CUresult result = *static_cast<const CUresult*>(data.functionReturnValue);
  const bool succeeded = result == CUDA_SUCCESS;
  // Ending a spoilt capture fails, and still ends it.
  if ((role == CallRole::kEndCapture &&
       (succeeded || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
        result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED)) ||
      (role == CallRole::kBeginCapture && !succeeded)) {
    note_capture_ended();
  }
  if (succeeded && data.context != nullptr && may_still_measure()) {
    note_success(role, data);
  }
  if (!open_call.is_open || open_call.correlation != data.correlationId) {
    return;
  }
  const OpenCall call = std::exchange(open_call, {});
  {
    const std::unique_ptr<MeasuredCall> measured(call.measured);
    if (succeeded && call.may_wait && may_still_measure()) {
      attempt([&] { note_possible_waiter(data.context, call.stream); });
    }
    if (!measured) {
      leave_gate();
    } else if (measured->graph && measured->graph->stand_in != nullptr) {
      run_diverted_launch(measured->device, *measured->graph, *graph_launch_of(id, data), succeeded,
                          measured->quiet);
    } else {
      measured->device.after_launch(succeeded, measured->quiet);
    }
  }
  if (call.work != 0 && succeeded) {
    attempt([&] { note_traced_launch(id, call.stream, data); });
    plan().follows_timeline ? follow_launch(call.work) : end_recording_if_done();
  }
}

void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  const auto* module = static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && may_still_measure()) {
    const InsideCollector inside;
    note_cubin(module->moduleId, {module->pCubin, module->cubinSize});
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    forget_module(module->moduleId);
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING &&
             !this_thread.is_inside_collector) {
    const InsideCollector inside;
    rest_devices_if_quiet(data.context);
    forget_graph_stand_in(data.context);
    note_context_ending(data.context);
  }
}

void on_callback(uint32_t domain, uint32_t id, const void* data) {
  if (is_sandboxed() && !open_call.is_open) {
    return;
  }
  const KeepErrno keep;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
  }
  const CallRole role =
      domain == CUPTI_CB_DOMAIN_DRIVER_API ? roles[id % kMostIds] : CallRole::kNone;
  // A callback that threads have shared stays on after it is released.
  if (role == CallRole::kNone || this_thread.is_inside_collector ||
      (!may_still_measure() && !open_call.is_open)) {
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
  control->cuda_pids[control->cuda_starts++ % std::size(control->cuda_pids)] = measuring_pid;
  for_each_named_call([](CUpti_CallbackDomain domain, CUpti_CallbackId id, const char* name) {
    const CallRole role = domain == CUPTI_CB_DOMAIN_DRIVER_API ? role_of(name) : CallRole::kNone;
    if (role != CallRole::kNone) {
      roles[id] = role;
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

void stop() {
  if (may_still_measure()) {
    const QuietGpu quiet;
    if (quiet) {
      rest_devices();
    }
    stop_measuring_for_good();
  }
  if (plan().follows_timeline) {
    end_phases();
  }
}

const CuptiClient kCounters(start, on_callback, stop);

// A range may start before CUDA does.
[[gnu::constructor]] void follow_ranges_from_the_start() {
  if (find_recorder() && !(setting("nvtx_include").empty() && setting("nvtx_exclude").empty())) {
    follow_start_end_ranges();
  }
}

}  // namespace
}  // namespace warpglass
