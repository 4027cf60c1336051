#include "inject/counters/traced_launches.hpp"

#include <mutex>

#include "inject/core/writing.hpp"
#include "inject/counters/choosing.hpp"
#include "inject/counters/graph_unrolling.hpp"
#include "inject/counters/plan.hpp"
#include "inject/counters/sent_code.hpp"
#include "inject/counters/vendor_calls.hpp"
#include "nvidia/launch_selection.hpp"

namespace warpglass {
namespace {

// For each window, before compression. It bounds the time that launching threads spend on that.
constexpr size_t kMostCodeBytes = 48 << 20;

using Selection = LaunchSelection<LaunchShape>;

struct DescribedLaunch {
  std::shared_ptr<const Function> function;
  LaunchShape shape;
  uint64_t sizes_hash;
  std::string arguments;
  uint32_t place = 0;  // See ArgumentFacts.
};

struct GraphKernels {
  std::vector<DescribedLaunch> launches;
  uint32_t sent_in = 0;  // A capture generation.
};

// Each window has a journal of its own, which knows nothing of the last.
struct Window {
  uint32_t generation = 0;
  Selection selection;
  // A thread may still be sending when the next window opens.
  std::shared_ptr<SentCode> code =
      std::make_shared<SentCode>(Urgency::kMayBeDropped, kMostCodeBytes);
};

struct Shared {
  std::mutex mutex;
  std::map<CUgraphExec, GraphKernels> graphs;

  Window& window() {
    if (const uint32_t generation = control->capture_generation; generation != window_.generation) {
      window_ = {generation};
    }
    return window_;
  }

 private:
  Window window_;
};

Shared& shared() {
  static Shared& all = *new Shared;
  return all;
}

bool is_tracing() { return plan().describes_traced_launches && is_recording(); }

void tell_of_limit() {
  static constinit std::atomic<bool> has_told;
  if (!has_told.exchange(true)) {
    tell_user("Some kernels may have no estimates: the program ran more than " +
              std::to_string(Selection::kMostLaunches) + " different launches or " +
              std::to_string(kMostCodeBytes >> 20) +
              " MB of machine code. To look at one, name it to `warpglass kernels`.");
  }
}

// Hold no lock, since it calls CUPTI and compresses code.
void send(const DescribedLaunch& launch, CUstream stream, const CUpti_CallbackData& call) {
  MeasurementFacts facts{.shape = launch.shape, .ticks = now(), .id = next_measurement_id()};
  CUdevice device = 0;
  DRIVER(cuCtxGetDevice, &device);
  facts.shape.device = device;
  cupti.GetContextId(call.context, &facts.context);
  cupti.GetStreamIdEx(call.context, stream, 0, &facts.stream);
  std::unique_lock lock(shared().mutex);
  const std::shared_ptr<SentCode> code = shared().window().code;
  const bool is_last = shared().window().selection.is_full();
  lock.unlock();
  facts.cubin_hash = code->send_kernel(*launch.function);
  if (is_last || (facts.cubin_hash == 0 && code->has_run_out())) {
    tell_of_limit();
  }
  if (facts.cubin_hash != 0) {
    const ArgumentFacts traced{facts.id, call.correlationId, launch.place};
    send_message(CounterMessage::kMeasurement, {bytes_of(facts), launch.function->mangled_name},
                 Urgency::kMayBeDropped);
    send_message(CounterMessage::kArguments, {bytes_of(traced), launch.arguments},
                 Urgency::kMayBeDropped);
  }
}

bool is_worth_describing(const Function& function) {
  // A collective's time is its peers' too.
  return function.cubin && !function.is_collective;
}

}  // namespace

void note_traced_launch(CUpti_CallbackId id, CUstream stream, const CUpti_CallbackData& call) {
  const std::optional<Launch> launch = is_tracing() ? launch_of(id, call) : std::nullopt;
  if (!launch) {
    return;
  }
  const auto function = describe_function(call.context, launch->function, launch->name);
  if (!is_worth_describing(*function)) {
    return;
  }
  const LaunchShape shape = shape_of(*launch, *function, 0);
  const auto sizes_hash = [&] { return hash_of_shape(*launch, *function); };
  std::unique_lock lock(shared().mutex);
  if (shared().window().selection.takes(function->name_id, shape, sizes_hash, is_autotuning)) {
    lock.unlock();
    send({function, shape, 0, packed_arguments(*launch, *function)}, stream, call);
  }
}

void note_graph_kernels(CUgraphExec handle, CUgraph source, CUcontext context) {
  if (!plan().describes_traced_launches) {
    return;
  }
  std::unique_lock lock(shared().mutex);
  // A program may update a graph at every step, so an update is read only if it may be sent next.
  if (const auto known = shared().graphs.find(handle);
      known != shared().graphs.end() &&
      (!is_recording() || known->second.sent_in == shared().window().generation)) {
    return;
  }
  lock.unlock();
  GraphKernels graph;
  Selection selection;
  std::map<std::pair<TextId, LaunchShape>, uint32_t> places;
  for (const GraphStep& step : kernels_of(source)) {
    const Launch launch = launch_of(step, nullptr);
    const auto function = describe_function(context, launch.function, nullptr);
    const LaunchShape shape = shape_of(launch, *function, 0);
    const uint32_t place = places[{function->name_id, shape}]++;
    const uint64_t hash = hash_of_shape(launch, *function);
    if (is_worth_describing(*function) &&
        selection.takes_from_graph(function->name_id, shape, hash)) {
      graph.launches.push_back({function, shape, hash, packed_arguments(launch, *function), place});
    }
  }
  lock.lock();
  shared().graphs[handle] = std::move(graph);
}

void note_traced_graph_launch(CUgraphExec handle, CUstream stream, const CUpti_CallbackData& call) {
  if (!is_tracing()) {
    return;
  }
  std::vector<DescribedLaunch> unseen;
  {
    const std::lock_guard lock(shared().mutex);
    Window& window = shared().window();
    const auto graph = shared().graphs.find(handle);
    if (graph == shared().graphs.end() ||
        std::exchange(graph->second.sent_in, window.generation) == window.generation) {
      return;
    }
    for (const DescribedLaunch& launch : graph->second.launches) {
      if (window.selection.takes_from_graph(launch.function->name_id, launch.shape,
                                            launch.sizes_hash)) {
        unseen.push_back(launch);
      }
    }
  }
  for (const DescribedLaunch& launch : unseen) {
    send(launch, stream, call);
  }
}

void forget_graph_kernels(CUgraphExec handle) {
  const std::lock_guard lock(shared().mutex);
  shared().graphs.erase(handle);
}

void forget_all_graph_kernels() {
  const std::lock_guard lock(shared().mutex);
  shared().graphs.clear();
}

}  // namespace warpglass
