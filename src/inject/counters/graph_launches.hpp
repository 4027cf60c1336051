// The program's executable graphs, and the launches of them whose kernels are measured. Any thread
// may call these. They throw Refusal.
#pragma once

#include "inject/counters/device_measurements.hpp"
#include "inject/counters/graph_unrolling.hpp"

namespace warpglass {

// As a graph is instantiated or updated from `source`.
void remember_graph(CUgraphExec handle, CUgraph source);

// Its launches are left alone from now on. `reason` follows "because", and is told at the next.
void leave_graph_out(CUgraphExec handle, const std::string& reason);

void forget_graph(CUgraphExec handle);
void forget_all_graphs();
void forget_graph_stand_in(CUcontext ending);

// A launch of a graph whose nodes we run ourselves.
struct DivertedLaunch {
  CUgraphExec handle = nullptr;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  std::shared_ptr<UnrolledGraph> graph;
  std::vector<Measurement*> measurements;  // For each step.
  const GraphStandIn* stand_in = nullptr;
};

// At the call's entry, with the device's mutex. Empty unless a kernel of the graph is being
// measured.
std::optional<DivertedLaunch> measured_graph_launch(DeviceMeasurements& device,
                                                    const cuGraphLaunch_params& parameters,
                                                    const CUpti_CallbackData& call);

// Then, once the GPU is quiet: has the driver launch a stand-in.
void divert(DivertedLaunch& launch, cuGraphLaunch_params& parameters);

// At the call's exit: runs the graph's nodes, unless the driver has run the graph itself.
void run_diverted_launch(DeviceMeasurements& device, const DivertedLaunch& launch,
                         cuGraphLaunch_params& parameters, bool succeeded, QuietGpu& quiet);

}  // namespace warpglass
