#include "analysis/predict/overhead.hpp"

#include <algorithm>
#include <cstdlib>

#include "analysis/predict/host_time.hpp"
#include "analysis/timeline/idle.hpp"
#include "base/quantile.hpp"

namespace warpglass {
namespace {

// A launch or a gap of more than so many times the usual one holds something else than issuing
// work.
constexpr float kLongestLaunch = 4;
constexpr float kLongestGap = 8;
constexpr float kLargestShare = 0.9F;
// A loop that halving the host's time speeds up by less than this says little about the host.
constexpr double kTellingGain = 0.05;
// CUPTI's hooks stay in the driver while tracing is off, and cannot be taken out safely. So no step
// is ever timed without them, and this share of a launch is the one cost that is assumed.
constexpr float kIdleCuptiShare = 0.18F;

void remove_reported_cost(const Model& model, Costs& costs) {
  const Timeline& timeline = model.timeline;
  for (Index op = 0; op < count_of(timeline.ops); ++op) {
    take(costs.ops[op].duration_ns, static_cast<float>(timeline.ops[op].profiler_ns));
  }
  const auto stack_cost = timeline.properties.find("stack_cost_ns");
  const float stack_ns = stack_cost == timeline.properties.end()
                             ? 0
                             : std::strtof(stack_cost->second.c_str(), nullptr);
  for (const HostThread& thread : timeline.threads) {
    for (const Index index : thread.calls) {
      const Call& call = timeline.calls[index];
      Costs::OfCall& cost = costs.calls[index];
      float gap_ns = 0;
      if (!thread.profiler.empty()) {
        gap_ns += thread.profiler.length_within(gap_before(timeline, model.graph, index));
        take(cost.own_ns, thread.profiler.length_within(call.time));
        cost.wakes_promptly |= thread.is_profilers(call.time);
      }
      // That cost is an average, and no call is all stack.
      constexpr float kMostOfCall = 0.5F;
      gap_ns += call.stack != 0 ? take(cost.own_ns, stack_ns, kMostOfCall) : 0;
      shorten_gap(index, gap_ns, costs);
    }
  }
}

// The part of each call, and of the gap before it, that went into issuing work.
class IssueTimes {
 public:
  IssueTimes(const Model& model, const Costs& costs) : times_(costs.calls.size()) {
    const Timeline& timeline = model.timeline;
    std::vector<float> gaps_ns;
    std::vector<float> graph_launches_ns;
    for (Index call = 0; call < count_of(timeline.calls); ++call) {
      float running_ns = 0;
      for_each_activity(timeline, model.graph, call, gap_before(timeline, model.graph, call),
                        [&](Cause, Interval time, const HostSpan* span, Index) {
                          running_ns += span == nullptr ? static_cast<float>(time.length()) : 0;
                        });
      times_[call] = {std::min(running_ns, costs.calls[call].gap_ns), costs.calls[call].own_ns};
      if (!timeline.ops_of(call).empty()) {
        gaps_ns.push_back(times_[call].gap_ns);
      }
      if (timeline.ops_of(call).size() > 1) {
        graph_launches_ns.push_back(times_[call].own_ns);
      }
    }
    const float longest_gap_ns = kLongestGap * median(std::move(gaps_ns));
    const float graph_launch_ns = median(std::move(graph_launches_ns));
    for (Index call = 0; call < count_of(timeline.calls); ++call) {
      const float usual_ns =
          timeline.ops_of(call).size() > 1 ? graph_launch_ns : model.graph.usual.call_ns;
      times_[call].gap_ns = std::min(times_[call].gap_ns, longest_gap_ns);
      times_[call].own_ns = std::min(times_[call].own_ns, kLongestLaunch * usual_ns);
    }
  }

  void shorten(float share, Costs& costs) const {
    for (Index call = 0; call < count_of(times_); ++call) {
      shorten_gap(call, share * times_[call].gap_ns, costs);
      take(costs.calls[call].own_ns, share * times_[call].own_ns);
    }
  }

  // Of what `share` has left of each launch.
  void shorten_launches(const Timeline& timeline, float share, float further, Costs& costs) const {
    for (Index call = 0; call < count_of(times_); ++call) {
      if (!timeline.ops_of(call).empty()) {
        take(costs.calls[call].own_ns, further * (1 - share) * times_[call].own_ns);
      }
    }
  }

 private:
  struct Times {
    float gap_ns = 0;
    float own_ns = 0;
  };
  std::vector<Times> times_;
};

// The GPU pauses before each operation to write its time stamps.
void shorten_pauses(const Model& model, float share, Costs& costs) {
  for (Costs::OfOp& op : costs.ops) {
    take(op.stream_ns,
         share * std::min(op.stream_ns, kLongestLaunch * model.graph.usual.stream_ns));
  }
}

// The last operation of each of the loop's launches.
std::vector<Index> launch_ends(const Timeline& timeline, const UntracedSteps& loop) {
  std::vector<Index> ends;
  for (Index index = 0; index < count_of(timeline.calls); ++index) {
    const Call& call = timeline.calls[index];
    const CallCategory category = timeline.type_of(call).category;
    if ((category == CallCategory::kLaunch || category == CallCategory::kGraphLaunch) &&
        !timeline.ops_of(index).empty() && timeline.process_of(call) == loop.process &&
        loop.time.contains(call.time.start_ns)) {
      ends.push_back(timeline.ops_of(index).back());
    }
  }
  return ends;
}

// The least share with which `ratio` is no more than 1.
float solve(const auto& ratio) {
  constexpr int kHalvings = 8;
  float low = 0;
  float high = ratio(0) > 1 ? kLargestShare : 0;
  for (int halving = 0; halving < kHalvings && high > 0; ++halving) {
    const float middle = (low + high) / 2;
    (ratio(middle) > 1 ? low : high) = middle;
  }
  return high;
}

}  // namespace

std::optional<Calibration> subtract_overhead(const Model& model, Simulator& simulator,
                                             Costs& costs) {
  remove_reported_cost(model, costs);
  if (!model.timeline.untraced) {
    return std::nullopt;
  }
  const UntracedSteps& loop = *model.timeline.untraced;
  const std::vector<Index> launches = launch_ends(model.timeline, loop);
  // In blocks, as its untraced steps were timed.
  const int64_t steps = (std::ssize(launches) - 1) / loop.step_launches;
  const int64_t block_launches =
      std::min(loop.block_launches, std::max<int64_t>(1, steps / 3) * loop.step_launches);
  std::vector<Index> ends;
  for (int64_t at = 0; at < std::ssize(launches); at += block_launches) {
    ends.push_back(launches[at]);
  }
  if (ends.size() < 2) {
    return std::nullopt;
  }
  const IssueTimes issuing(model, costs);
  Costs tried;
  // The simulated step over the untraced one.
  const auto ratio_with = [&](const Costs& changed) {
    simulator.simulate(changed);
    std::vector<double> blocks_ns;
    for (size_t block = 1; block < ends.size(); ++block) {
      blocks_ns.push_back(simulator.op_end_ns(ends[block]) - simulator.op_end_ns(ends[block - 1]));
    }
    return std::max(1.0, median(blocks_ns)) * loop.step_launches / block_launches / loop.step_ns;
  };
  const auto ratio = [&](float host_share, float pause_share) {
    tried = costs;
    issuing.shorten(host_share, tried);
    shorten_pauses(model, pause_share, tried);
    return ratio_with(tried);
  };
  // Where the GPU sets the pace, or comes to, only the time between launches tells the host's
  // share.
  float host_share =
      std::clamp(1 - static_cast<float>(loop.issue_ns) /
                         static_cast<float>(std::max<int64_t>(1, loop.traced_issue_ns)),
                 0.0F, kLargestShare);
  if (ratio(0.5F, 0) < (1 - kTellingGain) * ratio(0, 0) && ratio(kLargestShare, 0) <= 1) {
    host_share = solve([&](float share) { return ratio(share, 0); });
  }
  const float pause_share = solve([&](float share) { return ratio(host_share, share); });
  const double correction = 1 / ratio(host_share, pause_share);
  costs = std::move(tried);
  issuing.shorten_launches(model.timeline, host_share, kIdleCuptiShare, costs);
  const std::vector<Op>& ops = model.timeline.ops;
  return Calibration{.loop = {ops[launches.front()].time.end_ns, ops[launches.back()].time.end_ns},
                     .correction = correction,
                     .steps = static_cast<double>(std::ssize(launches) - 1) / loop.step_launches,
                     .step_ns = loop.step_ns * correction * ratio_with(costs)};
}

// Two processes of one PyTorch program differ by a tenth, traced or not. With no untraced steps the
// whole cost is in doubt.
float overhead_uncertainty(const Timeline& timeline) {
  constexpr float kOnceCalibrated = 0.1F;
  constexpr float kAfterLightTracing = 0.25F;
  constexpr float kAfterHeavyTracing = 0.35F;
  const bool is_heavy = timeline.is_imported || !timeline.samples.empty();
  return timeline.untraced ? kOnceCalibrated : is_heavy ? kAfterHeavyTracing : kAfterLightTracing;
}

void subtract_uncertain_overhead(const Model& model, Costs& costs) {
  const float share = overhead_uncertainty(model.timeline);
  IssueTimes(model, costs).shorten(share, costs);
  shorten_pauses(model, share, costs);
}

}  // namespace warpglass
