// Running a graph's nodes one by one, so that its kernels can be measured as plain launches are.
#pragma once

#include <vector>

#include "collector/counters/launch.hpp"

namespace warpglass {

struct GraphStep {
  CUgraphNode node = nullptr;
  CUgraphNodeType type{};
  Launch launch;  // For a kernel. Its stream is not set.
  std::vector<CUlaunchAttribute> attributes;
};

// Our copy of an executable graph.
class UnrolledGraph {
 public:
  // Throws Refusal for a graph with nodes that only the driver can run.
  explicit UnrolledGraph(CUgraph graph);

  // In an order that keeps their dependencies.
  const std::vector<GraphStep>& steps() const { return steps_; }

 private:
  void add_steps(CUgraph graph);

  std::shared_ptr<CUgraph_st> copy_;
  std::vector<GraphStep> steps_;
};

Launch launch_of(const GraphStep& step, CUstream stream);
void run(const GraphStep& step, CUstream stream);

// Stands in for a graph whose nodes we run ourselves.
//
// CUPTI cannot skip a call, but the driver launches the graph that it finds in the call's
// parameters after our callback. That is not documented, so the stand-in sets a flag, and the nodes
// are run only once it is seen.
class GraphStandIn {
 public:
  explicit GraphStandIn(CUcontext context);

  CUgraphExec arm();
  bool did_run() const;

 private:
  CUdeviceptr flag_ = 0;
  CUgraphExec graph_ = nullptr;
};

}  // namespace warpglass
