// The program's executable graphs, and the launches of them whose kernels are measured. Any thread
// may call these. They throw Refusal.
#pragma once

#include "collector/counters/device_measurements.hpp"
#include "collector/counters/graph_unrolling.hpp"

namespace warpglass {

// As a graph is instantiated or updated from `source`.
void remember_graph(CUgraphExec handle, CUgraph source);

// Its launches are left alone from now on. `reason` follows "because", and is told at the next.
void leave_graph_out(CUgraphExec handle, const std::string& reason);

void forget_graph_stand_in(CUcontext ending);

// A launch of a graph that a stand-in has taken the place of. Hold the device's mutex all the
// while.
struct DivertedLaunch {
  CUgraphExec handle = nullptr;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  std::shared_ptr<const UnrolledGraph> graph;
  std::vector<DeviceMeasurements::Measurement*> measurements;  // For each step.
  const GraphStandIn* stand_in = nullptr;
};

// At the call's entry. Empty unless a kernel of the graph is to be measured.
std::optional<DivertedLaunch> divert_graph_launch(DeviceMeasurements& device,
                                                  cuGraphLaunch_params& parameters,
                                                  const CUpti_CallbackData& call);

// At its exit: runs the graph's nodes, unless the driver has run the graph itself.
void run_diverted_launch(DeviceMeasurements& device, const DivertedLaunch& launch,
                         cuGraphLaunch_params& parameters, bool succeeded);

}  // namespace warpglass
