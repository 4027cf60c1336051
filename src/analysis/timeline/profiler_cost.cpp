#include "analysis/timeline/profiler_cost.hpp"

#include <algorithm>
#include <cstdlib>

#include "analysis/timeline/host_time.hpp"
#include "analysis/timeline/idle.hpp"

namespace warpglass {
namespace {

// What tracing adds, from comparing traced and bare runs on an H100. A launch's added time follows
// the speed of the host, so it is a share of the call, up to the length at which something else
// held the call up. The GPU also pauses longer before each operation, to write its time stamps.
constexpr float kLaunchCostShare = 0.4F;
constexpr float kLongestUnhinderedLaunch = 4;  // Times the usual one.
constexpr float kCallCostNs = 300;
// An allocation has a record of its own, and the system calls inside it are traced too.
constexpr float kAllocationCostShare = 0.25F;
constexpr float kMostAllocationCostNs = 15'000;
constexpr float kRangeCostNs = 100;
constexpr float kOperatorCostNs = 600;
constexpr float kKernelPauseNs = 600;
constexpr float kCopyPauseNs = 1300;
constexpr float kGraphNodePauseNs = 280;
// Tracing makes a graph's launch cost over a microsecond a node. Bare, it costs a small part of
// that.
constexpr float kGraphLaunchCostShare = 0.85F;

// CPU samples and traced OS calls slow all of a framework's code, through interrupts and caches.
constexpr float kHostTracingShare = 0.08F;

float added_to_call(const Model& model, Index call, float own_ns) {
  const CallType& type = model.timeline.type_of(model.timeline.calls[call]);
  if (type.category == CallCategory::kAllocate && !type.is_async) {
    return std::min(kAllocationCostShare * own_ns, kMostAllocationCostNs);
  }
  if (model.timeline.ops_of(call).empty()) {
    return kCallCostNs;
  }
  if (model.timeline.ops_of(call).size() > 1) {
    return kGraphLaunchCostShare * own_ns;
  }
  return kLaunchCostShare * std::min(own_ns, kLongestUnhinderedLaunch * model.graph.usual.call_ns);
}

// Takes a share from the calls of each framework, and from its running time between them.
void hasten_frameworks(const Model& model, float share, Costs& costs) {
  const Timeline& timeline = model.timeline;
  for (Index call = 0; call < count_of(timeline.calls); ++call) {
    const Index thread = timeline.calls[call].thread;
    if (!timeline.processes[timeline.threads[thread].process].is_framework ||
        model.roles[call] == Role::kOutside) {
      continue;
    }
    int64_t running_ns = 0;
    for_each_activity(timeline, model.graph, call, gap_before(timeline, model.graph, call),
                      [&](Cause, Interval time, const HostSpan* span, Index) {
                        running_ns += span == nullptr ? time.length() : 0;
                      });
    Costs::OfCall& cost = costs.calls[call];
    shorten_gap(call, share * std::min(cost.gap_ns, static_cast<float>(running_ns)), costs);
    take(cost.own_ns, share * kLongestUnhinderedLaunch * model.graph.usual.call_ns, share);
  }
}

}  // namespace

void remove_profiler_cost(const Model& model, Costs& costs) {
  const Timeline& timeline = model.timeline;
  const auto stack_cost = timeline.properties.find("stack_cost_ns");
  const float stack_ns = stack_cost == timeline.properties.end()
                             ? 0
                             : std::strtof(stack_cost->second.c_str(), nullptr);
  // Of another profiler's cost, only what it reported is known.
  const bool is_ours = !timeline.is_imported;
  for (const HostThread& thread : timeline.threads) {
    auto range = thread.ranges.begin();
    for (const Index index : thread.calls) {
      const Call& call = timeline.calls[index];
      Costs::OfCall& cost = costs.calls[index];
      float gap_ns = 0;
      if (!thread.profiler.empty()) {
        gap_ns += thread.profiler.length_within(gap_before(timeline, model.graph, index));
        take(cost.own_ns, thread.profiler.length_within(call.time));
      }
      for (; is_ours && range != thread.ranges.end() && range->time.start_ns < call.time.start_ns;
           ++range) {
        gap_ns += timeline.range_types[range->type].is_operator ? kOperatorCostNs : kRangeCostNs;
      }
      if (is_ours && call.type != Call::kMarkType) {
        take(cost.own_ns, added_to_call(model, index, cost.own_ns));
        gap_ns += call.stack != 0 ? take(cost.own_ns, stack_ns, kLaunchCostShare) : 0;
      }
      shorten_gap(index, gap_ns, costs);
    }
  }
  if (!is_ours) {
    return;
  }
  if (!timeline.samples.empty()) {
    hasten_frameworks(model, kHostTracingShare, costs);
  }
  for (Index index = 0; index < count_of(timeline.ops); ++index) {
    const Op& op = timeline.ops[index];
    const bool is_node = op.call != kNone && timeline.ops_of(op.call).size() > 1;
    take(costs.ops[index].stream_ns, is_node                          ? kGraphNodePauseNs
                                     : timeline.type_of(op).is_copy() ? kCopyPauseNs
                                                                      : kKernelPauseNs);
  }
}

// Processes of one PyTorch program differ by a tenth, traced or not. With samples and operators, or
// under another profiler, a training step has been seen to slow by a third more than is modelled.
float doubtful_share(const Timeline& timeline) {
  constexpr float kAfterLightTracing = 0.1F;
  constexpr float kAfterHeavyTracing = 0.3F;
  return timeline.is_imported || !timeline.samples.empty() ? kAfterHeavyTracing
                                                           : kAfterLightTracing;
}

void remove_doubtful_cost(const Model& model, Costs& costs) {
  hasten_frameworks(model, doubtful_share(model.timeline), costs);
}

}  // namespace warpglass
