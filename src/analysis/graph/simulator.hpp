// Running a dependency graph again, with other costs.
#pragma once

#include "analysis/graph/graph.hpp"

namespace warpglass {

// Keeps its memory from one simulation to the next.
class Simulator {
 public:
  Simulator(const Timeline& timeline, const Graph& graph);

  // Returns how long the timeline's instances would last, with the GPU work that they issued.
  int64_t simulate(const Costs& costs);

  // Of the last simulation.
  int64_t call_end_ns(Index call) const { return call_ends_[call]; }
  int64_t op_end_ns(Index op) const { return op_ends_[op]; }

 private:
  // A thread or a lane. It runs until it needs a time that another has yet to work out.
  struct Actor {
    Index next = kNone;
    int64_t free_ns = 0;
    Index last = kNone;
    std::vector<Index> sleepers;
  };
  struct Engine {
    int64_t free_ns = 0;
    Index lane = kNone;
  };
  using Claim = std::pair<int64_t, Index>;  // When a lane's next operation is ready for its engine.

  void reset();
  Index lane_of(Index op) const;
  bool sleeps_on_op(Index actor, Index op);
  bool start_call(Index actor, Index call);
  bool end_call(Index actor, Index call);
  void run_thread(Index actor);
  std::optional<int64_t> ready_time(Index actor, Index op);
  void run_lane(Index actor);
  void run_op(Index actor, int64_t start_ns);
  void wake_sleepers(Index actor);

  const Timeline& timeline_;
  const Graph& graph_;
  const Costs* costs_ = nullptr;
  std::vector<int64_t> call_starts_;
  std::vector<int64_t> call_ends_;
  std::vector<int64_t> op_ends_;
  std::vector<Index> next_in_lane_;
  std::vector<Actor> actors_;  // The threads, then the lanes.
  std::vector<Engine> engines_;
  std::vector<bool> is_shared_;  // For each engine, whether more than one lane uses it.
  std::vector<Index> runnable_;
  std::vector<Claim> claims_;  // A heap, the earliest on top.
};

}  // namespace warpglass
