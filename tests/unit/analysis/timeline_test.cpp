#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <bitset>

#include "analysis/graph/critical_path.hpp"
#include "analysis/graph/dependencies.hpp"
#include "analysis/graph/simulator.hpp"

namespace warpglass {
namespace {

using Moments = std::bitset<512>;
using Pairs = std::vector<std::pair<uint8_t, uint8_t>>;

Moments moments_of(const std::vector<Interval>& intervals) {
  Moments moments;
  for (const Interval& interval : intervals) {
    for (int64_t at = interval.start_ns; at < interval.end_ns; ++at) {
      moments.set(at);
    }
  }
  return moments;
}

std::vector<Interval> intervals_of(const Pairs& pairs) {
  std::vector<Interval> intervals;
  for (const auto& [start, length] : pairs) {
    intervals.push_back({start, start + length % 16});
  }
  return intervals;
}

bool holds(const IntervalSet& set, const Moments& expected) {
  const auto touch = [](Interval a, Interval b) { return a.end_ns >= b.start_ns; };
  return moments_of(set.intervals()) == expected &&
         set.length() == static_cast<int64_t>(expected.count()) &&
         std::ranges::adjacent_find(set.intervals(), touch) == set.intervals().end();
}

TEST(Intervals, BehaveAsSetsOfMoments) {
  EXPECT_TRUE(rc::check([](const Pairs& first, const Pairs& second, uint8_t from, uint8_t length) {
    const IntervalSet a(intervals_of(first));
    const IntervalSet b(intervals_of(second));
    const Moments in_a = moments_of(intervals_of(first));
    const Moments in_b = moments_of(intervals_of(second));
    RC_ASSERT(holds(a.unite(b), in_a | in_b));
    RC_ASSERT(holds(a.intersect(b), in_a & in_b));
    RC_ASSERT(holds(a.subtract(b), in_a & ~in_b));
    RC_ASSERT(a.contains(from) == in_a[from]);
    const Interval part{from, from + length};
    RC_ASSERT(a.length_within(part) == static_cast<int64_t>((in_a & moments_of({part})).count()));
  }));
}

// What to do, on which stream, after how much CPU work, and for how long.
using Script = std::vector<std::tuple<uint8_t, uint8_t, uint8_t, uint8_t>>;
constexpr int kStreams = 3;
enum : Index { kLaunch = 1, kStreamWait, kDeviceWait, kRecord, kOrder };

// Runs a script by CUDA's rules, with no use of the code under test. With `skews`, the GPU's times
// are then shifted into contradicting the host's.
Timeline run_script(const Script& script, int64_t kernel_scale,
                    const std::vector<int8_t>& skews = {}) {
  constexpr int64_t kCallNs = 5000;
  constexpr int64_t kLaunchNs = 3000;
  constexpr int64_t kStreamNs = 1200;
  constexpr int64_t kWakeNs = 3000;
  Timeline timeline;
  timeline.processes.resize(1);
  timeline.threads.resize(1);
  timeline.devices.resize(1);
  timeline.streams.resize(kStreams);
  timeline.functions.resize(1);
  timeline.op_types.resize(1);

  timeline.call_types = {{},
                         {"", CallCategory::kLaunch},
                         {"", CallCategory::kStreamWait},
                         {"", CallCategory::kDeviceWait},
                         {"", CallCategory::kEventRecord},
                         {"", CallCategory::kStreamOrder}};
  timeline.calls.emplace_back();
  std::array<int64_t, kStreams> idle_ns{};
  int64_t event_ns = 0;
  int64_t now_ns = 0;
  for (const auto& [action, which, work, length] : script) {
    const Index type = action % 8 < 4 ? kLaunch : kStreamWait + action % 4;
    const Index stream = which % kStreams;
    const Index call = count_of(timeline.calls);
    const int64_t start_ns = now_ns + work * 500;
    now_ns = start_ns + kCallNs;
    if (type == kLaunch) {
      const int64_t begins_ns = std::max(now_ns + kLaunchNs, idle_ns[stream] + kStreamNs);
      idle_ns[stream] = begins_ns + (1 + length) * 1000 * kernel_scale;
      const int64_t skew_ns = skews.empty() ? 0 : 1000 * skews[call % skews.size()];
      timeline.ops.push_back(
          {{begins_ns + skew_ns, idle_ns[stream] + skew_ns}, call, 0, stream, 0, call});
    } else if (type == kStreamWait || type == kDeviceWait) {
      now_ns = std::max(
          now_ns, (type == kStreamWait ? idle_ns[stream] : std::ranges::max(idle_ns)) + kWakeNs);
    } else if (type == kRecord) {
      event_ns = idle_ns[stream];
    } else if (type == kOrder) {
      idle_ns[stream] = std::max(idle_ns[stream], event_ns);
    }
    timeline.calls.push_back({{start_ns, now_ns}, call, 0, type});
    timeline.targets.push_back({call, stream, 1});
  }
  timeline.calls.push_back({{now_ns, now_ns}});
  timeline.analysed_spans = {{0, count_of(timeline.calls) - 1}};
  std::ranges::stable_sort(timeline.ops, {}, [](const Op& op) { return op.time.start_ns; });
  timeline.link();
  return timeline;
}

TEST(Graph, ReplaysUnchangedToEveryMeasuredTime) {
  EXPECT_TRUE(rc::check([](const Script& script) {
    const Timeline timeline = run_script(script, 1);
    const Graph graph = build_graph(timeline);
    Simulator simulator(timeline, graph);
    RC_ASSERT(simulator.simulate(graph.measured) == measured_window(timeline).length());
    for (Index op = 0; op < count_of(timeline.ops); ++op) {
      RC_ASSERT(simulator.op_end_ns(op) == timeline.ops[op].time.end_ns);
    }
    for (Index call = 0; call < count_of(timeline.calls); ++call) {
      RC_ASSERT(simulator.call_end_ns(call) == timeline.calls[call].time.end_ns);
    }
  }));
}

TEST(Graph, PredictsTheRunWithFasterKernels) {
  EXPECT_TRUE(rc::check([](const Script& script) {
    const Timeline slow = run_script(script, 4);
    const Graph graph = build_graph(slow);
    Costs costs = graph.measured;
    for (Costs::OfOp& op : costs.ops) {
      op.duration_ns /= 4;
    }
    const int64_t predicted_ns = Simulator(slow, graph).simulate(costs);
    const int64_t real_ns = measured_window(run_script(script, 1)).length();
    RC_ASSERT(predicted_ns <= measured_window(slow).length());
    RC_ASSERT(std::abs(predicted_ns - real_ns) <= real_ns / 20 + 10'000);
  }));
}

TEST(Graph, HasAWholeCriticalPathEvenWhereClocksDisagree) {
  EXPECT_TRUE(rc::check([](const Script& script, const std::vector<int8_t>& skews) {
    const Timeline timeline = run_script(script, 1, skews);
    const Graph graph = build_graph(timeline);
    RC_ASSERT(Simulator(timeline, graph).simulate(graph.measured) >= 0);
    Analysis analysis;
    analysis.window = analysis.steady = measured_window(timeline);
    analysis.names = all_names(timeline);
    if (!analysis.window.empty()) {
      find_critical_path(timeline, graph, true, analysis);
    }
    int64_t reached_ns = 0;
    for (const PathSegment& segment : analysis.critical_path) {
      RC_ASSERT(segment.time.start_ns == std::exchange(reached_ns, segment.time.end_ns));
    }
    RC_ASSERT(reached_ns == analysis.window.length());
  }));
}

TEST(Graph, AnEventIsAnEffectOfEachOfItsCauses) {
  EXPECT_TRUE(rc::check([](const Script& script) {
    const Timeline timeline = run_script(script, 1);
    const Graph graph = build_graph(timeline);
    for (const Op& op : timeline.ops) {
      const EventId event{true, op.id};
      const std::vector<Dependency> causes = causes_of(timeline, graph, event);
      RC_ASSERT(std::ranges::count(causes, true, &Dependency::decisive) >= 1);
      for (const Dependency& cause : causes) {
        RC_ASSERT(std::ranges::count(effects_of(timeline, graph, cause.event), event,
                                     &Dependency::event) > 0);
      }
    }
  }));
}

}  // namespace
}  // namespace warpglass
