// Following the decisive edges back in time. From the end of the run that gives the critical path,
// and from the operation that ended an idle gap it gives the gap's cause.
#pragma once

#include <algorithm>
#include <functional>

#include "analysis/graph/graph.hpp"

namespace warpglass {

struct PathStep {
  enum Kind {
    kOp,
    kProfiler,     // What tracing added to the operation `node`.
    kLaunchDelay,  // Before the operation `node`.
    kQueueDelay,   // The same, where it was behind other work.
    kCall,
    kWake,  // The end of a call that was blocked.
    kGap,   // Before the call `node`.
    kUnknown,
  };
  Kind kind;
  Index node;
  Interval time;
};

// Visits steps that cover `time` exactly, the latest first, from the end of a call or operation.
template <class Visitor>
void walk_back(const Timeline& timeline, const Graph& graph, bool at_op, Index node, Interval time,
               const Visitor& visit) {
  int64_t reached_ns = time.end_ns;
  const auto step = [&](PathStep::Kind kind, int64_t start_ns) {
    start_ns = std::max(start_ns, time.start_ns);
    if (start_ns < reached_ns) {
      visit(PathStep{kind, node, {start_ns, reached_ns}});
      reached_ns = start_ns;
    }
  };
  bool from_launch = false;  // Then the call's end, and what it waited for, do not matter.
  while (node != kNone && reached_ns > time.start_ns) {
    if (at_op) {
      const Graph::OpNode& op = graph.ops[node];
      step(PathStep::kProfiler, timeline.ops[node].own_time().end_ns);
      step(PathStep::kOp, timeline.ops[node].time.start_ns);
      step(PathStep::kUnknown,
           timeline.ops[node].time.start_ns - static_cast<int64_t>(op.unexplained_ns));
      from_launch = op.decisive == EdgeKind::kLaunch;
      if (from_launch) {
        const auto own_ns = static_cast<int64_t>(graph.measured.calls[op.decided_by].own_ns);
        step(PathStep::kLaunchDelay, timeline.calls[op.decided_by].time.start_ns + own_ns);
      } else if (op.decided_by != kNone) {
        step(PathStep::kQueueDelay, timeline.ops[op.decided_by].time.end_ns);
      }
      at_op = !from_launch;
      node = op.decided_by;
    } else if (const Graph::CallNode& call = graph.calls[node];
               call.ended_by != kNone && !from_launch) {
      step(PathStep::kWake, timeline.ops[call.ended_by].time.end_ns);
      at_op = true;
      node = call.ended_by;
    } else {
      step(PathStep::kCall, timeline.calls[node].time.start_ns);
      const Index earlier = call.started_by != kNone ? call.started_by : call.previous;
      step(PathStep::kGap, earlier == kNone ? time.start_ns : timeline.calls[earlier].time.end_ns);
      from_launch = false;
      node = earlier;
    }
  }
  step(PathStep::kUnknown, time.start_ns);
}

// The measured time of the instances, with the GPU work that they issued.
IntervalSet measured_window(const Timeline& timeline);

// Visits steps that cover the measured window, the latest first.
void walk_critical_path(const Timeline& timeline, const Graph& graph, const IntervalSet& window,
                        const std::function<void(const PathStep&)>& visit);

// Fills in `path_shares`, and with `keeps_events` also `critical_path`. Returns each function's
// time on the path. The shares and these times count only the steady state.
std::vector<int64_t> find_critical_path(const Timeline& timeline, const Graph& graph,
                                        bool keeps_events, Analysis& analysis);

// Analysis::names begins with "", and then has these in turn.
struct NameOffsets {
  explicit NameOffsets(const Timeline& timeline);

  Index functions = 1;
  Index call_types;
  Index spans;
};
std::vector<std::string> all_names(const Timeline& timeline);

}  // namespace warpglass
