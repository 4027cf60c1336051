#include "analysis/predict/fixes.hpp"

#include <algorithm>

namespace warpglass {
namespace {

// While an upload and a download run at once, each takes this much longer, as measured on an H100.
constexpr float kDuplexSlowdown = 0.5F;

// Between two nodes of a graph, without a profiler.
constexpr float kGraphNodeGapNs = 50;
// Fewer launches in a row gain nothing from a graph, whose own launch costs as much as two.
constexpr size_t kLeastGraphLaunches = 4;

constexpr float kCopyStartNs = 2000;
constexpr size_t kCopiesPerBatch = 64;

template <class Visitor>
void for_each_call(const Model& model, Role role, const Visitor& visit) {
  for (Index call = 0; call < count_of(model.roles); ++call) {
    if (model.roles[call] == role) {
      visit(call);
    }
  }
}

// The time before a call that only served to issue it.
void remove_issue_time(const Model& model, Index call, Costs& costs) {
  if (model.graph.calls[call].follows_closely && model.graph.calls[call].started_by == kNone) {
    float other_ns = 0;
    const Interval gap = gap_before(model.timeline, model.graph, call);
    for (const HostSpan& span :
         spans_within(model.timeline.threads[model.timeline.calls[call].thread], gap)) {
      other_ns += static_cast<float>(shared_length(span.time, gap));
    }
    costs.calls[call].gap_ns = std::min(costs.calls[call].gap_ns, other_ns);
  }
}

// The call returns at once, and its copy starts as promptly as a kernel would.
void make_async(const Model& model, Index call, Costs& costs) {
  costs.calls[call].skips_waits = true;
  costs.calls[call].own_ns = std::min(costs.calls[call].own_ns, model.graph.usual.call_ns);
  for (const Index op : model.timeline.ops_of(call)) {
    costs.ops[op].launch_ns =
        std::clamp(costs.ops[op].launch_ns, 0.0F, model.graph.usual.launch_ns);
  }
}

template <class Visitor>
void for_each_launch_run(const Model& model, const Visitor& visit) {
  for (const HostThread& thread : model.timeline.threads) {
    size_t first = 0;
    size_t launches = 0;
    for (size_t at = 0; at <= thread.calls.size(); ++at) {
      const Index call = at < thread.calls.size() ? thread.calls[at] : kNone;
      const bool fits =
          call != kNone && model.roles[call] == Role::kLaunch && !model.is_wait_call(call);
      if (!fits || !model.graph.calls[call].follows_closely) {
        if (launches >= kLeastGraphLaunches) {
          visit(std::span(thread.calls).subspan(first, at - first));
        }
        first = fits ? at : at + 1;
        launches = 0;
      }
      launches += fits && !model.timeline.ops_of(call).empty() ? 1 : 0;
    }
  }
}

}  // namespace

void remove_call(const Model& model, Index call, Costs& costs) {
  costs.calls[call].own_ns = 0;
  costs.calls[call].skips_waits = true;
  for (const Index op : model.timeline.ops_of(call)) {
    costs.ops[op].duration_ns = costs.ops[op].launch_ns = costs.ops[op].stream_ns = 0;
  }
}

void remove_calls(const Model& model, Role role, Costs& costs) {
  for_each_call(model, role, [&](Index call) { remove_call(model, call, costs); });
}

void remove_all_waits(const Model& model, Costs& costs) {
  for (Index call = 0; call < count_of(model.roles); ++call) {
    if (model.roles[call] != Role::kOutside) {
      costs.calls[call].skips_waits = true;
    }
  }
}

double pinned_bytes_per_second(const Timeline& timeline, double host_factor) {
  constexpr int64_t kLargeCopyBytes = 1 << 20;
  double bytes = 0;
  double ns = 0;
  for (const Op& op : timeline.ops) {
    if (op.bytes >= kLargeCopyBytes && timeline.type_of(op).is_pinned &&
        timeline.type_of(op).crosses_host()) {
      bytes += static_cast<double>(op.bytes);
      ns += static_cast<double>(op.own_time().length());
    }
  }
  if (ns > 0) {
    return 1e9 * bytes / ns;
  }
  // 16 lanes of PCIe 5 from Hopper on, over which H100s were seen to move 44 to 54 GB/s, by their
  // host. Otherwise three quarters of PCIe 4 on Ampere, and of PCIe 3 before.
  const int64_t major = timeline.devices.empty() ? 0 : timeline.devices[0].compute_major;
  return host_factor * (major >= 9 ? 51e9 : major == 8 || major == 0 ? 24e9 : 12e9);
}

void pin_copies(const Model& model, Costs& costs) {
  const Timeline& timeline = model.timeline;
  const double ns_per_byte = 1e9 / pinned_bytes_per_second(timeline);
  std::vector<bool> was_upload(timeline.threads.size());
  for_each_call(model, Role::kPageableCopy, [&](Index call) {
    const Index thread = timeline.calls[call].thread;
    if (model.is_wait_call(call)) {
      if (was_upload[thread]) {
        remove_call(model, call, costs);
      }
      return;
    }
    for (const Index op : timeline.ops_of(call)) {
      const auto pinned_ns =
          static_cast<float>(kCopyStartNs + timeline.ops[op].bytes * ns_per_byte);
      costs.ops[op].duration_ns = std::min(costs.ops[op].duration_ns, pinned_ns);
      costs.ops[op].stream_ns = std::min(costs.ops[op].stream_ns, model.graph.usual.launch_ns);
      was_upload[thread] = timeline.type_of(timeline.ops[op]).kind == OpType::kUpload;
    }
    const bool skipped_waits = costs.calls[call].skips_waits;
    make_async(model, call, costs);
    if (!was_upload[thread] || !timeline.type_of(timeline.calls[call]).is_async) {
      costs.calls[call].skips_waits = skipped_waits;
      costs.calls[call].wakes_promptly = true;
    }
  });
}

void batch_small_copies(const Model& model, Costs& costs) {
  const double ns_per_byte = 1e9 / pinned_bytes_per_second(model.timeline);
  const Timeline& timeline = model.timeline;
  // Copies with nothing between them become one, however many they are.
  const auto continues_run = [&](Index op) {
    const Index previous = timeline.ops[op].previous;
    return previous != kNone && timeline.ops[previous].type == timeline.ops[op].type;
  };
  size_t batched = kCopiesPerBatch;
  bool is_kept = false;
  for_each_call(model, Role::kSmallCopy, [&](Index call) {
    if (!model.is_wait_call(call)) {
      is_kept =
          batched >= kCopiesPerBatch && std::ranges::none_of(timeline.ops_of(call), continues_run);
      batched = is_kept ? 1 : batched + 1;
    }
    if (is_kept) {
      return;
    }
    remove_call(model, call, costs);
    remove_issue_time(model, call, costs);
    for (const Index op : timeline.ops_of(call)) {
      costs.ops[op].duration_ns = static_cast<float>(timeline.ops[op].bytes * ns_per_byte);
    }
  });
}

void overlap_copies(const Model& model, Costs& costs) {
  const Timeline& timeline = model.timeline;
  std::array<float, 3> lane_ns{};
  for_each_call(model, Role::kPinnedCopy, [&](Index call) {
    make_async(model, call, costs);
    for (const Index op : timeline.ops_of(call)) {
      costs.ops[op].lane = timeline.type_of(timeline.ops[op]).kind == OpType::kUpload ? 1 : 2;
      lane_ns[costs.ops[op].lane] += costs.ops[op].duration_ns;
    }
  });
  const float duplex_ns = std::min(lane_ns[1], lane_ns[2]);
  for (Index op = 0; op < count_of(timeline.ops); ++op) {
    if (const int lane = costs.ops[op].lane; lane != 0 && duplex_ns > 0) {
      costs.ops[op].duration_ns *= 1 + kDuplexSlowdown * duplex_ns / lane_ns[lane];
    }
    if (const Index previous = timeline.ops[op].previous; previous != kNone) {
      const int lane = costs.ops[op].lane;
      const int earlier = costs.ops[previous].lane;
      costs.ops[op].skips_stream = lane != earlier && (lane == 1 || earlier == 2);
    }
  }
}

std::vector<Index> graph_candidates(const Model& model) {
  std::vector<Index> calls;
  for_each_launch_run(model, [&](std::span<const Index> run) {
    std::ranges::copy_if(run, std::back_inserter(calls),
                         [&](Index call) { return !model.timeline.ops_of(call).empty(); });
  });
  return calls;
}

void launch_as_graphs(const Model& model, Costs& costs) {
  for_each_launch_run(model, [&](std::span<const Index> run) {
    costs.calls[run.front()].own_ns = 2 * model.graph.usual.call_ns;
    for (const Index call : run.subspan(1)) {
      remove_issue_time(model, call, costs);
      costs.calls[call].own_ns = 0;
      costs.calls[call].skips_waits = true;
      for (const Index op : model.timeline.ops_of(call)) {
        costs.ops[op].launch_ns = 0;
        costs.ops[op].stream_ns = std::min(costs.ops[op].stream_ns, kGraphNodeGapNs);
      }
    }
  });
}

void merge_launch(const Model& model, Index op, Costs& costs) {
  costs.ops[op].stream_ns = 0;
  const Index call = model.timeline.ops[op].call;
  if (call != kNone && model.timeline.ops_of(call).size() == 1 &&
      model.roles[call] == Role::kLaunch) {
    remove_issue_time(model, call, costs);
    costs.calls[call].own_ns = costs.ops[op].launch_ns = 0;
  }
}

void compile_steps(const Model& model, double host_ns, Costs& costs) {
  const Timeline& timeline = model.timeline;
  const auto calls = std::ssize(model.roles) - std::ranges::count(model.roles, Role::kOutside);
  for (Index call = 0; call < count_of(model.roles); ++call) {
    if (model.roles[call] == Role::kOutside) {
      continue;
    }
    const Interval gap = gap_before(timeline, model.graph, call);
    auto kept_ns = static_cast<float>(gap.length() - model.steady.length_within(gap) +
                                      host_ns / static_cast<double>(calls));
    for (const HostSpan& span : spans_within(timeline.threads[timeline.calls[call].thread], gap)) {
      const bool is_for_data = span.cause == Cause::kIo || span.cause == Cause::kLoader;
      kept_ns += is_for_data ? static_cast<float>(shared_length(span.time, gap)) : 0;
    }
    Costs::OfCall& cost = costs.calls[call];
    cost.gap_ns = std::min(cost.gap_ns, kept_ns);
    cost.own_ns = 0;
    cost.skips_handoffs = true;
    for (const Index op : timeline.ops_of(call)) {
      costs.ops[op].is_prompt = true;
      costs.ops[op].launch_ns = 0;
      costs.ops[op].stream_ns = std::min(costs.ops[op].stream_ns, kGraphNodeGapNs);
    }
  }
}

void hide_communication(const Model& model, Costs& costs) {
  const Timeline& timeline = model.timeline;
  std::vector<IntervalSet> computing(timeline.devices.size());
  for (const Op& op : timeline.ops) {
    if (timeline.type_of(op).kind == OpType::kKernel) {
      computing[timeline.device_of(op)].append(op.time);
    }
  }
  for (Index index = 0; index < count_of(timeline.ops); ++index) {
    const Op& op = timeline.ops[index];
    if (timeline.type_of(op).kind == OpType::kCommunication &&
        model.steady.contains(op.time.start_ns)) {
      const auto hidden_ns =
          static_cast<float>(computing[timeline.device_of(op)].length_within(op.time));
      costs.ops[index].duration_ns = std::min(costs.ops[index].duration_ns, hidden_ns);
    }
  }
}

void speed_up_op(const Model& model, Index op, double speedup, Costs& costs) {
  const Interval time = model.timeline.ops[op].time;
  if (speedup != 1 && time.length() > 0) {
    const double steady_share =
        static_cast<double>(model.steady.length_within(time)) / time.length();
    costs.ops[op].duration_ns *= static_cast<float>(1 - steady_share * (1 - 1 / speedup));
  }
}

void speed_up_ops(const Model& model, const std::vector<double>& speedups, Costs& costs) {
  for (Index op = 0; op < count_of(model.timeline.ops); ++op) {
    speed_up_op(model, op, speedups[model.timeline.type_of(model.timeline.ops[op]).function],
                costs);
  }
}

}  // namespace warpglass
