#include "inject/counters/graph_launches.hpp"

#include <map>

#include "inject/core/writing.hpp"

namespace warpglass {
namespace {

struct Graphs {
  std::mutex mutex;
  std::map<CUgraphExec, std::shared_ptr<UnrolledGraph>> unrolled;
  std::map<CUgraphExec, std::string> left_out;  // With the reason.
  std::map<CUcontext, GraphStandIn> stand_ins;
};

Graphs& graphs() {
  static Graphs& all = *new Graphs;
  return all;
}

std::shared_ptr<UnrolledGraph> find_unrolled(CUgraphExec handle) {
  const std::lock_guard lock(graphs().mutex);
  if (const auto reason = graphs().left_out.extract(handle)) {
    tell_user("The kernels of a graph were not measured, because " + reason.mapped() +
              ". Run the program without graphs to measure them.");
  }
  const auto found = graphs().unrolled.find(handle);
  return found != graphs().unrolled.end() ? found->second : nullptr;
}

GraphStandIn& stand_in_for(CUcontext context) {
  const std::lock_guard lock(graphs().mutex);
  return graphs().stand_ins.try_emplace(context, context).first->second;
}

}  // namespace

void remember_graph(CUgraphExec handle, CUgraph source) {
  try {
    const auto graph = std::make_shared<UnrolledGraph>(source);
    const std::lock_guard lock(graphs().mutex);
    graphs().unrolled[handle] = graph;
    graphs().left_out.erase(handle);
  } catch (const Refusal& refusal) {
    leave_graph_out(handle, refusal.reason);
  }
}

void leave_graph_out(CUgraphExec handle, const std::string& reason) {
  const std::lock_guard lock(graphs().mutex);
  graphs().unrolled.erase(handle);
  graphs().left_out[handle] = reason;
}

void forget_graph(CUgraphExec handle) {
  const std::lock_guard lock(graphs().mutex);
  graphs().unrolled.erase(handle);
  graphs().left_out.erase(handle);
}

void forget_all_graphs() {
  const std::lock_guard lock(graphs().mutex);
  graphs().unrolled.clear();
  graphs().left_out.clear();
}

void forget_graph_stand_in(CUcontext ending) {
  const std::lock_guard lock(graphs().mutex);
  graphs().stand_ins.erase(ending);
}

std::optional<DivertedLaunch> measured_graph_launch(DeviceMeasurements& device,
                                                    const cuGraphLaunch_params& parameters,
                                                    const CUpti_CallbackData& call) {
  DivertedLaunch launch{.handle = parameters.hGraph,
                        .context = call.context,
                        .stream = explicit_stream(parameters.hStream, call),
                        .graph = find_unrolled(parameters.hGraph)};
  if (!launch.graph) {
    return std::nullopt;
  }
  try {
    launch.graph->steps(launch.context);
  } catch (const Refusal& refusal) {
    leave_graph_out(launch.handle, refusal.reason);
    find_unrolled(launch.handle);
    return std::nullopt;
  }
  for (const GraphStep& step : launch.graph->steps(launch.context)) {
    const bool is_kernel = step.type == CU_GRAPH_NODE_TYPE_KERNEL;
    launch.measurements.push_back(
        is_kernel ? device.measurement_of(launch.context, launch_of(step, launch.stream))
                  : nullptr);
  }
  return std::ranges::any_of(launch.measurements, std::identity()) ? std::optional(launch)
                                                                   : std::nullopt;
}

void divert(DivertedLaunch& launch, cuGraphLaunch_params& parameters) {
  GraphStandIn& stand_in = stand_in_for(launch.context);
  parameters.hGraph = stand_in.arm();
  launch.stand_in = &stand_in;
}

void run_diverted_launch(DeviceMeasurements& device, const DivertedLaunch& launch,
                         cuGraphLaunch_params& parameters, bool succeeded, QuietGpu& quiet) {
  parameters.hGraph = launch.handle;
  if (!succeeded || !launch.stand_in->did_run()) {
    leave_graph_out(launch.handle, "this driver launches a graph only as a whole");
    note_possible_waiter(launch.context, launch.stream);
    return;
  }
  for (size_t i = 0; i < launch.measurements.size(); ++i) {
    const GraphStep& step = launch.graph->steps(launch.context)[i];
    Measurement* measurement = launch.measurements[i];
    const auto turn = measurement != nullptr && !measurement->has_ended
                          ? device.turn_for(*measurement)
                          : std::nullopt;
    if (turn && quiet.wait_again()) {
      device.before_launch(*turn, launch.context, launch_of(step, launch.stream));
    } else if (turn) {
      DeviceMeasurements::miss_turn(*measurement);
    }
    const bool ran = attempt([&] { run(step, launch.stream); });
    if (step.may_wait) {
      note_possible_waiter(launch.context, launch.stream);
    }
    device.after_launch(ran, quiet);
    if (!ran) {
      tell_user(
          "The program's results may be wrong, because a node of a graph failed when it was run by "
          "itself. Run the program without graphs.");
      leave_graph_out(launch.handle, "one of its nodes does not run by itself");
    }
  }
}

}  // namespace warpglass
