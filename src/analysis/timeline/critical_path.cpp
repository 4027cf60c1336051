#include "analysis/timeline/critical_path.hpp"

#include <map>

namespace warpglass {
namespace {

// Where an instance ends: at its last mark, or at GPU work that outlasts that.
struct Ending {
  Interval time;
  bool at_op;
  Index node;
};

Ending ending_of(const Timeline& timeline, const Instance& instance) {
  Ending ending{
      {timeline.calls[instance.begin].time.start_ns, timeline.calls[instance.end].time.end_ns},
      false,
      instance.end};
  for (const Index op : instance.last_ops) {
    if (timeline.ops[op].time.end_ns > ending.time.end_ns) {
      ending = {{ending.time.start_ns, timeline.ops[op].time.end_ns}, true, op};
    }
  }
  return ending;
}

PathSegment segment_of(const Timeline& timeline, const NameOffsets& names, const PathStep& step) {
  if (step.kind == PathStep::kOp) {
    const Op& op = timeline.ops[step.node];
    const OpType& type = timeline.type_of(op);
    return {step.time, op.id, names.functions + type.function,
            type.kind == OpType::kKernel          ? PathSegment::kKernel
            : type.kind == OpType::kCommunication ? PathSegment::kCommunication
                                                  : PathSegment::kCopy};
  }
  if (step.kind == PathStep::kCall || step.kind == PathStep::kWake) {
    const Call& call = timeline.calls[step.node];
    return {step.time, call.id, names.call_types + call.type, PathSegment::kCall};
  }
  if (step.kind != PathStep::kGap) {
    return {step.time};
  }
  const Call& call = timeline.calls[step.node];
  PathSegment segment{step.time, call.id, 0, PathSegment::kHost};
  for (const HostSpan& span : spans_within(timeline.threads[call.thread], step.time)) {
    if (shared_length(span.time, step.time) > step.time.length() / 2) {
      segment.name = names.spans + span.name;
    }
  }
  return segment;
}

template <class Visitor>
void for_each_edge_into(const Timeline& timeline, const Graph& graph, bool is_op, Index node,
                        const Visitor& visit) {
  if (is_op) {
    const Graph::OpNode& op = graph.ops[node];
    const auto add = [&](bool from_op, Index from, EdgeKind kind) {
      if (from != kNone) {
        visit(from_op, from, kind, kind == op.decisive && from == op.decided_by);
      }
    };
    add(false, timeline.ops[node].call, EdgeKind::kLaunch);
    add(true, op.previous, EdgeKind::kStream);
    add(true, op.decisive == EdgeKind::kEngine ? op.decided_by : kNone, EdgeKind::kEngine);
    for (const Edge& edge : graph.orders.into(node)) {
      add(true, edge.from, edge.kind);
    }
    return;
  }
  const Graph::CallNode& call = graph.calls[node];
  Index previous = call.previous;
  while (previous != kNone && timeline.calls[previous].type == Call::kMarkType) {
    previous = graph.calls[previous].previous;
  }
  if (previous != kNone) {
    visit(false, previous, EdgeKind::kThread, call.started_by == kNone && call.ended_by == kNone);
  }
  for (const Edge& edge : graph.handoffs.into(node)) {
    visit(false, edge.from, edge.kind, edge.from == call.started_by);
  }
  for (const Edge& edge : graph.waits.into(node)) {
    visit(true, edge.from, edge.kind, edge.from == call.ended_by);
  }
}

Index node_of(const Timeline& timeline, EventId event) {
  const auto index_in = [&](const auto& items) {
    const auto found = std::ranges::find_if(items, [&](auto& item) { return item.id == event.id; });
    return found == items.end() || event.id == 0 ? kNone
                                                 : static_cast<Index>(found - items.begin());
  };
  return event.is_gpu ? index_in(timeline.ops) : index_in(timeline.calls);
}

void add_dependency(const Timeline& timeline, bool is_op, Index node, EdgeKind kind, bool decisive,
                    std::vector<Dependency>& found) {
  if (const int64_t id = is_op ? timeline.ops[node].id : timeline.calls[node].id; id != 0) {
    found.push_back({{is_op, id}, name_of(kind), decisive});
  }
}

}  // namespace

NameOffsets::NameOffsets(const Timeline& timeline)
    : call_types(functions + count_of(timeline.functions)),
      spans(call_types + count_of(timeline.call_types)) {}

std::vector<std::string> all_names(const Timeline& timeline) {
  std::vector<std::string> names = {""};
  std::ranges::transform(timeline.functions, std::back_inserter(names), &OpFunction::label);
  std::ranges::transform(timeline.call_types, std::back_inserter(names), &CallType::name);
  std::ranges::copy(timeline.span_names, std::back_inserter(names));
  return names;
}

IntervalSet measured_window(const Timeline& timeline) {
  std::vector<Interval> times;
  times.reserve(timeline.instances.size());
  for (const Instance& instance : timeline.instances) {
    times.push_back(ending_of(timeline, instance).time);
  }
  return IntervalSet(std::move(times));
}

std::vector<int64_t> find_critical_path(const Timeline& timeline, const Graph& graph,
                                        bool keeps_events, Analysis& analysis) {
  constexpr size_t kKinds = PathSegment::kLatency + 1;
  const NameOffsets names(timeline);
  std::map<int64_t, Ending> endings;
  for (const Instance& instance : timeline.instances) {
    const Ending ending = ending_of(timeline, instance);
    endings.try_emplace(ending.time.end_ns, ending);
  }
  std::vector<std::array<int64_t, kKinds>> totals(analysis.names.size());
  const std::vector<Interval>& parts = analysis.window.intervals();
  for (auto part = parts.rbegin(); part != parts.rend() && !endings.empty(); ++part) {
    const Ending& ending = endings.at(part->end_ns);
    walk_back(timeline, graph, ending.at_op, ending.node, *part, [&](const PathStep& step) {
      const PathSegment segment = segment_of(timeline, names, step);
      totals[segment.name][segment.kind] += analysis.steady.length_within(step.time);
      if (keeps_events) {
        analysis.critical_path.push_back(segment);
      }
    });
  }
  std::ranges::reverse(analysis.critical_path);
  std::map<std::pair<PathSegment::Kind, std::string>, int64_t> by_name;
  std::vector<int64_t> by_function(timeline.functions.size());
  for (Index name = 0; name < count_of(totals); ++name) {
    for (size_t kind = 0; kind < kKinds; ++kind) {
      if (const int64_t total_ns = totals[name][kind]; total_ns > 0) {
        by_name[{static_cast<PathSegment::Kind>(kind), analysis.names[name]}] += total_ns;
        if (name >= names.functions && name < names.call_types) {
          by_function[name - names.functions] += total_ns;
        }
      }
    }
  }
  for (const auto& [key, total_ns] : by_name) {
    analysis.path_shares.push_back({key.first, key.second, total_ns});
  }
  std::ranges::stable_sort(analysis.path_shares, std::greater(), &PathShare::total_ns);
  return by_function;
}

std::vector<Dependency> causes_of(const Timeline& timeline, const Graph& graph, EventId event) {
  std::vector<Dependency> causes;
  if (const Index node = node_of(timeline, event); node != kNone) {
    for_each_edge_into(timeline, graph, event.is_gpu, node,
                       [&](bool from_op, Index from, EdgeKind kind, bool decisive) {
                         add_dependency(timeline, from_op, from, kind, decisive, causes);
                       });
  }
  return causes;
}

std::vector<Dependency> effects_of(const Timeline& timeline, const Graph& graph, EventId event) {
  std::vector<Dependency> effects;
  const Index node = node_of(timeline, event);
  for (const bool is_op : {true, false}) {
    const Index count = node == kNone ? 0
                        : is_op       ? count_of(timeline.ops)
                                      : count_of(timeline.calls);
    for (Index later = 0; later < count; ++later) {
      for_each_edge_into(timeline, graph, is_op, later,
                         [&](bool from_op, Index from, EdgeKind kind, bool decisive) {
                           if (from == node && from_op == event.is_gpu) {
                             add_dependency(timeline, is_op, later, kind, decisive, effects);
                           }
                         });
    }
  }
  return effects;
}

}  // namespace warpglass
