#include "analysis/timeline/steps.hpp"

#include <algorithm>

#include "analysis/timeline/idle.hpp"
#include "analysis/timeline/loops.hpp"
#include "base/projections.hpp"
#include "base/quantile.hpp"

namespace warpglass {
namespace {

// A step is still warming up while it takes this many times the median.
constexpr double kWarmUpFactor = 1.5;
// Warm-up that adds less than this share to the loop does not disturb the rules.
constexpr double kDisturbingWarmUp = 0.1;
// With this share of the GPU's time in the loop, what follows the loop is shutdown.
constexpr double kWholeProgramShare = 0.9;

// The calls that issued work inside the window, of the process that has the most of them.
std::vector<Index> issuing_calls(const Timeline& timeline, const IntervalSet& window) {
  std::vector<std::vector<Index>> by_process(timeline.processes.size() + 1);
  for (Index call = 0; call < count_of(timeline.calls); ++call) {
    if (!timeline.ops_of(call).empty() && window.contains(timeline.calls[call].time.start_ns)) {
      by_process[timeline.process_of(timeline.calls[call])].push_back(call);
    }
  }
  return std::move(*std::ranges::max_element(by_process, {}, &std::vector<Index>::size));
}

bool loads_code(const Timeline& timeline, Index call) {
  return timeline.type_of(timeline.calls[call]).category == CallCategory::kSetUp &&
         cause_of_call(timeline, call) == Cause::kCompilation;
}

// Whether the program did little but compile and tune from its first GPU work until `end_ns`: it
// loaded code again and again, and the GPU was mostly idle.
bool compiles_until(const Timeline& timeline, int64_t end_ns) {
  constexpr int kManyLoads = 8;
  constexpr double kMostBusyShare = 0.2;
  const Interval time{timeline.ops.front().time.start_ns, end_ns};
  int loads = 0;
  for (Index call = 0;
       call < count_of(timeline.calls) && timeline.calls[call].time.start_ns < end_ns; ++call) {
    loads +=
        time.contains(timeline.calls[call].time.start_ns) && loads_code(timeline, call) ? 1 : 0;
  }
  if (loads < kManyLoads) {
    return false;
  }
  const int64_t busy_ns =
      sum_of(timeline.ops, [&](const Op& op) { return shared_length(op.time, time); });
  return busy_ns < kMostBusyShare * time.length();
}

// Of the stretches of calls with no loading of code between them, the one with the most GPU time.
std::span<const Index> main_stretch(const Timeline& timeline, std::span<const Index> calls) {
  std::span<const Index> best;
  int64_t best_ns = -1;
  int64_t gpu_ns = 0;
  size_t first = 0;
  for (size_t at = 0; at < calls.size(); ++at) {
    for (Index call = at == 0 ? calls[0] : calls[at - 1] + 1; call < calls[at]; ++call) {
      if (loads_code(timeline, call)) {
        first = at;
        gpu_ns = 0;
      }
    }
    for (const Index op : timeline.ops_of(calls[at])) {
      gpu_ns += timeline.ops[op].time.length();
    }
    if (gpu_ns >= best_ns) {
      best_ns = gpu_ns;
      best = calls.subspan(first, at + 1 - first);
    }
  }
  return best;
}

// A compiler that times its candidates can launch more than the program does, and in loops of its
// own. The program's loop is then the one that runs once the code is loaded. Where the whole run
// has that same loop, the loads are inside it, and a fault.
std::optional<Loop> own_loop_by_pattern(const Timeline& timeline, std::span<const Index> calls) {
  std::optional<Loop> whole = loop_by_pattern(timeline, calls);
  const std::span<const Index> stretch = main_stretch(timeline, calls);
  if (!compiles_until(timeline, timeline.calls[stretch.front()].time.start_ns)) {
    return whole;
  }
  std::optional<Loop> late = loop_by_pattern(timeline, stretch);
  return late && !(whole && is_about(whole->launches, late->launches)) ? late : whole;
}

std::vector<Interval> completed_steps(const Timeline& timeline, const IntervalSet& window,
                                      const std::vector<Index>& calls,
                                      const std::vector<Interval>& hosts) {
  std::vector<Interval> steps;
  steps.reserve(hosts.size());
  auto call = calls.begin();
  int64_t reached_ns = hosts[0].start_ns;
  for (size_t i = 0; i < hosts.size(); ++i) {
    const bool leads_on =
        i + 1 < hosts.size() && window.length_within({hosts[i].end_ns, hosts[i + 1].start_ns}) >=
                                    hosts[i + 1].start_ns - hosts[i].end_ns;
    const int64_t host_end_ns = leads_on ? hosts[i + 1].start_ns : hosts[i].end_ns;
    Interval step{std::max(reached_ns, hosts[i].start_ns), std::max(reached_ns, host_end_ns)};
    for (; call != calls.end() && timeline.calls[*call].time.start_ns < host_end_ns; ++call) {
      step.end_ns = std::max(step.end_ns, timeline.ops[timeline.ops_of(*call).back()].time.end_ns);
    }
    reached_ns = step.end_ns;
    steps.push_back(step);
  }
  return steps;
}

// Compilers and tuners can also strike in the second or third step, after a quick first one.
size_t count_warm_up(const std::vector<Interval>& steps) {
  constexpr size_t kEarlySteps = 5;
  const double slow_ns =
      kWarmUpFactor *
      median(vector_of(std::span(steps).subspan(steps.size() / 2), &Interval::length));
  size_t warm_up = 0;
  for (size_t i = 0; i < steps.size() / 2 && (i == warm_up || i < kEarlySteps); ++i) {
    if (steps[i].length() > slow_ns && (i == warm_up || i < steps.size() / 5)) {
      warm_up = i + 1;
    }
  }
  return warm_up;
}

}  // namespace

std::optional<Steps> find_steps(const Timeline& timeline, const IntervalSet& window) {
  const std::vector<Index> calls = issuing_calls(timeline, window);
  if (timeline.threads.empty() || window.empty()) {
    return std::nullopt;
  }
  std::optional<Loop> found = loop_by_range(timeline, window, calls);
  Steps steps{.by_range = found.has_value()};
  if (!found && !calls.empty()) {
    found = own_loop_by_pattern(timeline, calls);
  }
  // What repeats inside a single step is a model's layers.
  if (!found || found->hosts.size() == 1) {
    return std::nullopt;
  }
  steps.name = found->name;
  steps.steps = completed_steps(timeline, window, calls, found->hosts);
  // A pattern's last repeat ends with the last launch that was read, whole or not.
  if (!steps.by_range && timeline.uncut.end_ns != INT64_MAX) {
    steps.steps.pop_back();
  }
  std::erase_if(steps.steps, [&](const Interval& step) {
    return step.start_ns <= timeline.uncut.start_ns || step.end_ns >= timeline.uncut.end_ns;
  });
  // In a part of a report, a host that runs ahead has begun steps whose GPU work lies beyond it.
  while (!steps.steps.empty() && steps.steps.back().length() == 0) {
    steps.steps.pop_back();
  }
  if (steps.steps.size() < 2) {
    return std::nullopt;
  }
  steps.warm_up = count_warm_up(steps.steps);
  const int64_t first_ns = steps.steps[0].start_ns;
  if (const int64_t start_ns = window.intervals()[0].start_ns; start_ns > timeline.uncut.start_ns) {
    steps.start_up_ns = window.length_within({start_ns, first_ns});
  }
  steps.warm_up_ns = window.length_within({first_ns, steps.steps[steps.warm_up].start_ns});
  const std::vector<int64_t> lengths =
      vector_of(std::span(steps.steps).subspan(steps.warm_up), &Interval::length);
  steps.median_ns = median(lengths);
  steps.lower_quartile_ns = quantile(lengths, 0.25);
  steps.upper_quartile_ns = quantile(lengths, 0.75);
  // A few unlike stretches that happen to begin with the same kernel are no loop.
  constexpr size_t kFewSteps = 8;
  constexpr int64_t kUnlikeFactor = 3;
  if (!steps.by_range && lengths.size() < kFewSteps &&
      steps.upper_quartile_ns > kUnlikeFactor * steps.lower_quartile_ns) {
    return std::nullopt;
  }
  return steps;
}

IntervalSet find_steady_state(const Timeline& timeline, const IntervalSet& window,
                              const std::optional<Steps>& steps, bool is_chosen) {
  if (timeline.ops.empty()) {
    return steps && !is_chosen
               ? IntervalSet({{steps->steps[steps->warm_up].start_ns, steps->steps.back().end_ns}})
               : window;
  }
  const Op& first = timeline.ops.front();
  Interval active{
      first.call == kNone ? first.time.start_ns : timeline.calls[first.call].time.start_ns, 0};
  const Interval loop =
      steps ? Interval{steps->steps.front().start_ns, steps->steps.back().end_ns} : Interval{};
  int64_t before_ns = 0;  // GPU time before the loop.
  int64_t gpu_ns = 0;     // In it and after it.
  int64_t loop_gpu_ns = 0;
  for (const Op& op : timeline.ops) {
    active.end_ns = std::max(active.end_ns, op.time.end_ns);
    // Loading the data and fetching the result can outweigh a short loop, and are no part of it.
    if (!timeline.type_of(op).is_copy() || loop.contains(op.time.start_ns)) {
      (op.time.end_ns <= loop.start_ns ? before_ns : gpu_ns) += op.time.length();
      loop_gpu_ns += shared_length(op.time, loop);
    }
  }
  IntervalSet warm_up;
  if (steps) {
    const int64_t added_ns =
        steps->warm_up_ns - static_cast<int64_t>(steps->warm_up) * steps->median_ns;
    if (added_ns > kDisturbingWarmUp * window.length_within(loop)) {
      warm_up.append({loop.start_ns, steps->steps[steps->warm_up].start_ns});
    }
    if (loop_gpu_ns >= (gpu_ns + before_ns) / 2 || compiles_until(timeline, loop.start_ns)) {
      active.start_ns = loop.start_ns;
      before_ns = 0;
    }
    if (loop_gpu_ns >= kWholeProgramShare * (gpu_ns + before_ns)) {
      active.end_ns = loop.end_ns;
    }
  }
  return (is_chosen ? window : window.intersect(IntervalSet({active}))).subtract(warm_up);
}

}  // namespace warpglass
