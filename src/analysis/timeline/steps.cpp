#include "analysis/timeline/steps.hpp"

#include <algorithm>
#include <map>

#include "analysis/timeline/kernel_kinds.hpp"
#include "analysis/timeline/quantile.hpp"

namespace warpglass {
namespace {

constexpr size_t kLeastSteps = 3;
// A step must hold this share of the launches, and a rival nearly as good may win by being longer.
constexpr double kLeastCoverage = 0.6;
constexpr double kNearlyAsGood = 0.85;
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

bool sounds_like_step(std::string_view name) { return has_word(name, "step iter batch frame"); }

struct Candidate {
  std::string name;
  std::vector<Interval> hosts;  // When the host began and ended each step.
  double coverage = 0;
  bool sounds_right = false;
};

std::vector<Candidate> range_families(const Timeline& timeline, const IntervalSet& window,
                                      Index process) {
  std::vector<Candidate> families;
  std::map<std::string, Index> by_name;
  std::vector<Index> by_type;
  for (const RangeType& type : timeline.range_types) {
    if (type.is_operator && !type.name.starts_with("ProfilerStep")) {
      by_type.push_back(kNone);
      continue;
    }
    const auto [found, is_new] = by_name.try_emplace(type.family, count_of(families));
    if (is_new) {
      families.push_back({type.family, {}, 0, sounds_like_step(type.name)});
    }
    by_type.push_back(found->second);
  }
  for (const HostThread& thread : timeline.threads) {
    for (const Range& range : thread.ranges) {
      if (thread.process == process && by_type[range.type] != kNone &&
          window.contains(range.time.start_ns)) {
        families[by_type[range.type]].hosts.push_back(range.time);
      }
    }
  }
  return families;
}

int64_t extent_ns(const std::vector<Candidate>& families) {
  Interval extent{INT64_MAX, INT64_MIN};
  for (const Candidate& family : families) {
    for (const Interval& time : family.hosts) {
      extent = {std::min(extent.start_ns, time.start_ns), std::max(extent.end_ns, time.end_ns)};
    }
  }
  return extent.start_ns < extent.end_ns ? extent.length() : 1;
}

std::optional<Candidate> steps_by_range(const Timeline& timeline, const IntervalSet& window,
                                        const std::vector<Index>& calls) {
  const auto calls_before = [&](int64_t time_ns) {
    return std::ranges::lower_bound(calls, time_ns, {},
                                    [&](Index call) { return timeline.calls[call].time.start_ns; });
  };
  // With no GPU work, a step is what covers the time in which there are ranges.
  const Index process =
      calls.empty()
          ? std::ranges::max_element(timeline.threads, {},
                                     [](const HostThread& thread) { return thread.ranges.size(); })
                ->process
          : timeline.process_of(timeline.calls[calls[0]]);
  std::vector<Candidate> families = range_families(timeline, window, process);
  const double whole = calls.empty() ? extent_ns(families) : std::ssize(calls);
  double best_coverage = 0;
  for (Candidate& family : families) {
    std::ranges::sort(family.hosts, {}, &Interval::start_ns);
    std::vector<Interval> outermost;
    for (const Interval& time : family.hosts) {
      if (outermost.empty() || time.start_ns >= outermost.back().end_ns) {
        outermost.push_back(time);
        family.coverage += static_cast<double>(calls.empty() ? time.length()
                                                             : calls_before(time.end_ns) -
                                                                   calls_before(time.start_ns));
      }
    }
    family.hosts = std::move(outermost);
    // A profiler's own steps are steps even where it recorded only two.
    const size_t least = family.name.starts_with("ProfilerStep") ? 2 : kLeastSteps;
    family.coverage = family.hosts.size() < least ? 0 : family.coverage / whole;
    best_coverage = std::max(best_coverage, family.coverage);
  }
  std::erase_if(families, [&](const Candidate& family) {
    return family.coverage < std::max(kLeastCoverage, kNearlyAsGood * best_coverage);
  });
  if (families.empty()) {
    return std::nullopt;
  }
  return std::move(*std::ranges::min_element(families, {}, [](const Candidate& family) {
    return std::pair(!family.sounds_right, family.hosts.size());
  }));
}

// A kernel that runs once a step recurs after a steady number of launches: the step's length.
std::optional<Candidate> steps_by_pattern(const Timeline& timeline,
                                          const std::vector<Index>& calls) {
  struct Recurrence {
    Index last = kNone;
    Index period = 0;
    Index votes = 0;
    Index matches = 0;
    Index first_match = kNone;
    Index last_match = kNone;

    bool fits(Index distance) const { return std::abs(distance - period) <= period / 10; }
    int64_t covered() const { return int64_t{matches} * period; }
  };
  std::vector<Index> tokens(calls.size());
  std::ranges::transform(calls, tokens.begin(), [&](Index call) {
    return timeline.type_of(timeline.ops[timeline.ops_of(call).front()]).function;
  });
  std::vector<Recurrence> functions(timeline.functions.size());
  const auto for_each_recurrence = [&](const auto& visit) {
    std::ranges::for_each(functions, [](Recurrence& function) { function.last = kNone; });
    for (Index at = 0; at < count_of(tokens); ++at) {
      Recurrence& function = functions[tokens[at]];
      if (const Index last = std::exchange(function.last, at); last != kNone) {
        visit(function, last, at - last);
      }
    }
  };
  for_each_recurrence([](Recurrence& function, Index, Index distance) {  // A majority vote.
    function.period = function.votes == 0 ? distance : function.period;
    function.votes += function.fits(distance) ? 1 : -1;
  });
  for_each_recurrence([](Recurrence& function, Index last, Index distance) {
    if (function.fits(distance)) {
      function.first_match = function.matches++ == 0 ? last : function.first_match;
      function.last_match = last + distance;
    }
  });
  const auto coverage = [&](const Recurrence& function) {
    return function.matches + 1 < static_cast<Index>(kLeastSteps)
               ? 0
               : static_cast<double>(function.covered() + function.period) / tokens.size();
  };
  const double least =
      std::max(kLeastCoverage,
               kNearlyAsGood * std::min(1.0, coverage(std::ranges::max(functions, {}, coverage))));
  const auto anchor = std::ranges::max_element(functions, {}, [&](const Recurrence& function) {
    return std::tuple(coverage(function) >= least, function.period, -function.first_match);
  });
  if (coverage(*anchor) < least) {
    return std::nullopt;
  }
  const auto function = static_cast<Index>(anchor - functions.begin());
  Candidate found{timeline.functions[function].label};
  const Index end = std::min(count_of(tokens), anchor->last_match + anchor->period);
  for (Index at = anchor->first_match; at < end; ++at) {
    const Interval time = timeline.calls[calls[at]].time;
    if (tokens[at] == function && at <= anchor->last_match) {
      found.hosts.push_back(time);
    }
    found.hosts.back().end_ns = time.end_ns;
  }
  return found;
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

std::vector<int64_t> lengths_of(std::span<const Interval> steps) {
  std::vector<int64_t> lengths(steps.size());
  std::ranges::transform(steps, lengths.begin(), &Interval::length);
  return lengths;
}

// Compilers and tuners can also strike in the second or third step, after a quick first one.
size_t count_warm_up(const std::vector<Interval>& steps) {
  constexpr size_t kEarlySteps = 5;
  const double slow_ns =
      kWarmUpFactor * median(lengths_of(std::span(steps).subspan(steps.size() / 2)));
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
  std::optional<Candidate> found = steps_by_range(timeline, window, calls);
  Steps steps{.by_range = found.has_value()};
  if (!found && !calls.empty()) {
    found = steps_by_pattern(timeline, calls);
  }
  if (!found) {
    return std::nullopt;
  }
  steps.name = found->name;
  steps.steps = completed_steps(timeline, window, calls, found->hosts);
  steps.warm_up = count_warm_up(steps.steps);
  const int64_t first_ns = steps.steps[0].start_ns;
  steps.start_up_ns = window.length_within({window.intervals()[0].start_ns, first_ns});
  steps.warm_up_ns = window.length_within({first_ns, steps.steps[steps.warm_up].start_ns});
  const std::vector<int64_t> lengths = lengths_of(std::span(steps.steps).subspan(steps.warm_up));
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
  int64_t gpu_ns = 0;
  int64_t loop_gpu_ns = 0;
  for (const Op& op : timeline.ops) {
    active.end_ns = std::max(active.end_ns, op.time.end_ns);
    // Loading the data and fetching the result can outweigh a short loop, and are no part of it.
    if (!timeline.type_of(op).is_copy() || loop.contains(op.time.start_ns)) {
      gpu_ns += op.time.length();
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
    if (loop_gpu_ns >= gpu_ns / 2) {
      active.start_ns = loop.start_ns;
    }
    if (loop_gpu_ns >= kWholeProgramShare * gpu_ns) {
      active.end_ns = loop.end_ns;
    }
  }
  return (is_chosen ? window : window.intersect(IntervalSet({active}))).subtract(warm_up);
}

}  // namespace warpglass
