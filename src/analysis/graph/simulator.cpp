// Threads and lanes run ahead in bulk, in no order of time. Only the claims on a shared engine are
// served by time, and only once nothing else can run, as by then no earlier claim can appear.
#include "analysis/graph/simulator.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace warpglass {
namespace {

constexpr int64_t kUnknown = INT64_MIN;
constexpr Index kLanesPerStream = 3;

int64_t whole(float ns) { return static_cast<int64_t>(ns); }

}  // namespace

Simulator::Simulator(const Timeline& timeline, const Graph& graph)
    : timeline_(timeline), graph_(graph), next_in_lane_(timeline.ops.size()) {}

Index Simulator::lane_of(Index op) const {
  return count_of(timeline_.threads) + timeline_.ops[op].stream * kLanesPerStream +
         costs_->ops[op].lane;
}

void Simulator::reset() {
  call_starts_.assign(timeline_.calls.size(), kUnknown);
  call_ends_.assign(timeline_.calls.size(), kUnknown);
  op_ends_.assign(timeline_.ops.size(), kUnknown);
  actors_.assign(timeline_.threads.size() + timeline_.streams.size() * kLanesPerStream, {});
  engines_.assign(graph_.engines, {});
  is_shared_.assign(graph_.engines, false);
  for (Index op = count_of(timeline_.ops) - 1; op >= 0; --op) {
    const Index lane = lane_of(op);
    next_in_lane_[op] = std::exchange(actors_[lane].next, op);
    if (const int engine = graph_.ops[op].engine; engine != kNone) {
      const Index other = std::exchange(engines_[engine].lane, lane);
      if (other != kNone && other != lane) {
        is_shared_[engine] = true;
      }
    }
  }
  engines_.assign(graph_.engines, {});
  for (Index actor = count_of(actors_) - 1; actor >= 0; --actor) {
    if (actor < count_of(timeline_.threads)) {
      actors_[actor].next = 0;
    }
    runnable_.push_back(actor);
  }
}

bool Simulator::sleeps_on_op(Index actor, Index op) {
  if (op_ends_[op] == kUnknown) {
    actors_[lane_of(op)].sleepers.push_back(actor);
  }
  return op_ends_[op] == kUnknown;
}

bool Simulator::start_call(Index actor, Index call) {
  const Costs::OfCall& costs = costs_->calls[call];
  const Graph::CallNode& node = graph_.calls[call];
  int64_t start_ns = node.previous != kNone     ? call_ends_[node.previous] + whole(costs.gap_ns)
                     : node.started_by == kNone ? timeline_.calls[call].time.start_ns
                                                : kUnknown;
  if (node.started_by != kNone && (!costs.skips_handoffs || node.previous == kNone)) {
    for (const Edge& edge : graph_.handoffs.into(call)) {
      if (call_ends_[edge.from] == kUnknown) {
        actors_[timeline_.calls[edge.from].thread].sleepers.push_back(actor);
        return false;
      }
      const float delay_ns = std::max(0.0F, edge.delay_ns - costs.handoff_cut_ns);
      start_ns = std::max(start_ns, call_ends_[edge.from] + whole(delay_ns));
    }
  }
  call_starts_[call] = start_ns;
  return true;
}

bool Simulator::end_call(Index actor, Index call) {
  const Costs::OfCall& costs = costs_->calls[call];
  int64_t end_ns = call_starts_[call] + whole(costs.own_ns);
  if (!costs.skips_waits) {
    for (const Edge& edge : graph_.waits.into(call)) {
      if (sleeps_on_op(actor, edge.from)) {
        return false;
      }
      const float delay_ns = costs.wakes_promptly ? graph_.usual.wake_ns : edge.delay_ns;
      end_ns = std::max(end_ns, op_ends_[edge.from] + whole(delay_ns));
    }
  }
  call_ends_[call] = end_ns;
  return true;
}

void Simulator::run_thread(Index actor) {
  const std::vector<Index>& calls = timeline_.threads[actor].calls;
  bool advanced = false;
  for (Index& next = actors_[actor].next; next < count_of(calls); ++next) {
    const Index call = calls[next];
    if (call_starts_[call] == kUnknown) {
      if (!start_call(actor, call)) {
        break;
      }
      advanced = true;
    }
    if (!end_call(actor, call)) {
      break;
    }
    advanced = true;
  }
  if (advanced) {
    wake_sleepers(actor);
  }
}

std::optional<int64_t> Simulator::ready_time(Index actor, Index op) {
  const Costs::OfOp& costs = costs_->ops[op];
  const Index call = timeline_.ops[op].call;
  const Index previous = timeline_.ops[op].previous;
  int64_t ready_ns = kUnknown;
  if (call != kNone) {
    if (call_starts_[call] == kUnknown) {
      actors_[timeline_.calls[call].thread].sleepers.push_back(actor);
      return std::nullopt;
    }
    ready_ns = call_starts_[call] +
               std::max<int64_t>(0, whole(costs_->calls[call].own_ns) + whole(costs.launch_ns));
  } else if (previous == kNone || costs.skips_stream) {
    ready_ns = previous == kNone ? timeline_.ops[op].time.start_ns : 0;
  }
  if (previous != kNone && !costs.skips_stream) {
    if (sleeps_on_op(actor, previous)) {
      return std::nullopt;
    }
    ready_ns = std::max(ready_ns, op_ends_[previous] + whole(costs.stream_ns));
  }
  if (const Actor& lane = actors_[actor]; lane.last != kNone && lane.last != previous) {
    ready_ns = std::max(ready_ns, lane.free_ns + whole(graph_.usual.stream_ns));
  }
  for (const Edge& edge : graph_.orders.into(op)) {
    if (sleeps_on_op(actor, edge.from)) {
      return std::nullopt;
    }
    ready_ns =
        std::max(ready_ns, op_ends_[edge.from] + (costs.is_prompt ? 0 : whole(edge.delay_ns)));
  }
  return ready_ns + (costs.is_prompt ? 0 : whole(graph_.ops[op].unexplained_ns));
}

void Simulator::run_op(Index actor, int64_t start_ns) {
  Actor& lane = actors_[actor];
  const Index op = lane.next;
  lane.free_ns = op_ends_[op] = start_ns + whole(costs_->ops[op].duration_ns);
  lane.last = op;
  lane.next = next_in_lane_[op];
  wake_sleepers(actor);
}

void Simulator::run_lane(Index actor) {
  for (Index op = actors_[actor].next; op != kNone; op = actors_[actor].next) {
    const std::optional<int64_t> ready_ns = ready_time(actor, op);
    if (!ready_ns) {
      return;
    }
    if (const int engine = graph_.ops[op].engine; engine != kNone && is_shared_[engine]) {
      claims_.emplace_back(*ready_ns, actor);
      std::ranges::push_heap(claims_, std::greater());
      return;
    }
    run_op(actor, *ready_ns);
  }
}

void Simulator::wake_sleepers(Index actor) {
  std::vector<Index>& sleepers = actors_[actor].sleepers;
  if (!sleepers.empty()) {
    runnable_.insert(runnable_.end(), sleepers.begin(), sleepers.end());
    sleepers.clear();
  }
}

int64_t Simulator::simulate(const Costs& costs) {
  costs_ = &costs;
  reset();
  while (!runnable_.empty() || !claims_.empty()) {
    if (!runnable_.empty()) {
      const Index actor = runnable_.back();
      runnable_.pop_back();
      actor < count_of(timeline_.threads) ? run_thread(actor) : run_lane(actor);
      continue;
    }
    std::ranges::pop_heap(claims_, std::greater());
    auto [start_ns, actor] = claims_.back();
    claims_.pop_back();
    const Graph::OpNode& node = graph_.ops[actors_[actor].next];
    Engine& engine = engines_[node.engine];
    if (engine.lane != kNone && engine.lane != actor) {
      start_ns = std::max(start_ns, engine.free_ns + whole(node.engine_ns));
    }
    run_op(actor, start_ns);
    if (engine.lane == kNone || actors_[actor].free_ns > engine.free_ns) {
      engine = {actors_[actor].free_ns, actor};
    }
    runnable_.push_back(actor);
  }
  std::vector<Interval> times;
  times.reserve(timeline_.analysed_spans.size());
  for (const AnalysedSpan& analysed : timeline_.analysed_spans) {
    const int64_t start_ns = timeline_.start_of(analysed, call_starts_[analysed.begin],
                                                [this](Index op) { return op_ends_[op]; });
    Interval& time = times.emplace_back(start_ns, call_ends_[analysed.end]);
    if (time.end_ns == kUnknown) {
      fail("the report's events contradict each other, so they cannot be simulated.");
    }
    for (const Index op : analysed.work.last_ops) {
      time.end_ns = std::max(time.end_ns, op_ends_[op]);
    }
  }
  return IntervalSet(std::move(times)).length();
}

}  // namespace warpglass
