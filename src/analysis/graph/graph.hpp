// The dependency graph of a timeline.
//
// Its nodes are the calls and GPU operations. A call starts after the one before it on its thread,
// or after a call of another thread that handed over to it, and ends after its own cost and after
// the work that it waits for. An operation starts after its launch, the operation before it in its
// stream, those that events or the default stream order it after, and its engine's last user.
//
// Every edge has a delay. Of the edges into a node, the decisive one keeps the whole delay that was
// measured, so that an unchanged graph simulates to the measured times. The others keep only the
// delay that is usual for their kind, since the rest of theirs was spent waiting for the decisive
// one. No edge contradicts the measured order, so the graph has no cycle.
//
// A delay that is far too long for any edge belongs to the operation itself, and no fix removes it.
#pragma once

#include "analysis/timeline/timeline.hpp"

namespace warpglass {

enum class EdgeKind : uint8_t {
  kNoEdge,
  kThread,
  kHandoff,
  kWait,
  kLaunch,
  kStream,
  kEvent,
  kDefaultStream,
  kEngine,
  kInferred,  // It started just as another stream's operation ended, for no recorded reason.
};
std::string_view name_of(EdgeKind kind);

struct Edge {
  Index from = kNone;  // A call for kThread, kHandoff and kLaunch, and otherwise an operation.
  float delay_ns = 0;
  EdgeKind kind = EdgeKind::kNoEdge;
};

// The edges into each node, added node by node.
class EdgeLists {
 public:
  void add(const Edge& edge) { edges_.push_back(edge); }
  void end_node() { ends_.push_back(count_of(edges_)); }
  void reserve(size_t nodes) { ends_.reserve(nodes + 1); }
  std::span<const Edge> into(Index node) const {
    return {edges_.data() + ends_[node], edges_.data() + ends_[node + 1]};
  }

 private:
  std::vector<Index> ends_ = {0};
  std::vector<Edge> edges_;
};

// All that a fix can change. Single precision halves the memory, and is exact up to 16 ms.
struct Costs {
  struct OfCall {
    float gap_ns = 0;  // Since the thread's last call, without any wait for a handoff.
    float own_ns = 0;
    bool skips_waits : 1 = false;
    bool skips_handoffs : 1 = false;
    bool wakes_promptly : 1 = false;  // It ends the usual time after what it waits for.
    float handoff_cut_ns = 0;         // Taken off the delay of each handoff.
  };
  struct OfOp {
    float duration_ns = 0;
    float launch_ns = 0;  // From the end of its call's own cost.
    float stream_ns = 0;
    // Lanes 1 and 2 are streams of their own beside the operation's, for uploads and downloads.
    uint8_t lane : 2 = 0;
    bool skips_stream : 1 = false;  // It keeps only the order of its lane.
    bool is_prompt : 1 = false;     // It loses no time to other streams, or for an unknown reason.
  };

  std::vector<OfCall> calls;
  std::vector<OfOp> ops;
};

struct Graph {
  struct CallNode {
    Index previous = kNone;        // On its thread.
    Index started_by = kNone;      // The decisive handoff, if any.
    Index ended_by = kNone;        // The operation that it was blocked on, if any.
    bool follows_closely = false;  // The gap before it is no more than what issuing work takes.
  };
  struct OpNode {
    Index decided_by = kNone;
    float engine_ns = 0;
    float unexplained_ns = 0;  // It waited this long, once ready, for what was not recorded.
    int16_t engine = kNone;
    EdgeKind decisive = EdgeKind::kNoEdge;
  };
  struct UsualDelays {
    float launch_ns = 0;
    float stream_ns = 0;
    float wake_ns = 0;
    float call_ns = 0;  // A launch call's own cost.
  };

  std::vector<CallNode> calls;
  std::vector<OpNode> ops;
  EdgeLists handoffs;  // Into each call's start.
  EdgeLists waits;     // Into each call's end.
  EdgeLists orders;    // Into each operation, beside its launch, stream and engine.
  int engines = 0;
  UsualDelays usual;
  Costs measured;
};

Graph build_graph(const Timeline& timeline);

// From the end of the thread's previous call to the start of this one.
Interval gap_before(const Timeline& timeline, const Graph& graph, Index call);

// The parts of build_graph(), in the order in which it calls them.
struct Ordering {
  struct Link {
    Index to;
    Index from;
    EdgeKind kind;
  };
  std::vector<Link> between_ops;  // By `to`.
  std::vector<Link> waits;        // By `to`, which is a call.
};
Ordering find_ordering(const Timeline& timeline);
void add_thread_edges(const Timeline& timeline, Graph& graph);

}  // namespace warpglass
