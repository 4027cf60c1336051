#include "analysis/timeline/loops.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "analysis/timeline/idle.hpp"
#include "analysis/timeline/step_sorts.hpp"
#include "base/projections.hpp"

namespace warpglass {
namespace {

// The function that each call launches, or launches first.
std::vector<Index> launched_kernels(const Timeline& timeline, std::span<const Index> calls) {
  return vector_of(calls, [&](Index call) {
    return timeline.type_of(timeline.ops[timeline.ops_of(call).front()]).function;
  });
}

// Gives the launches of `kernel` that do not follow `after` a number that no function has.
std::vector<Index> only_after(std::vector<Index> kernels, Index kernel, Index after) {
  for (Index at = count_of(kernels) - 1; at >= 0 && after != kNone; --at) {
    if (kernels[at] == kernel && (at == 0 || kernels[at - 1] != after)) {
      kernels[at] = kNone;
    }
  }
  return kernels;
}

// Whether its steps leave next to nothing between them.
bool is_unbroken(const std::optional<LaunchPattern>& pattern) {
  return pattern && is_about(int64_t{pattern->matches} * pattern->period,
                             pattern->last_match - pattern->first_match);
}

// A formula over arrays may use each of its kernels several times a step, but some two follow each
// other only once. The pattern's kernel is the number of that pair.
std::optional<LaunchPattern> find_pattern_of_pairs(std::span<const Index> kernels) {
  std::map<std::pair<Index, Index>, Index> numbers;
  std::vector<Index> pairs;
  Index last = kNone;
  for (const Index kernel : kernels) {
    pairs.push_back(
        numbers.try_emplace({std::exchange(last, kernel), kernel}, numbers.size()).first->second);
  }
  return find_launch_pattern(pairs, numbers.size(), kLeastLoopShare);
}

// Where `kernel` recurs after about `period` launches.
LaunchPattern match_pattern(std::span<const Index> kernels, Index kernel, Index period) {
  LaunchPattern pattern{kernel, period};
  for (Index at = 0, last = kNone; at < std::ssize(kernels); ++at) {
    if (kernels[at] == kernel) {
      if (last != kNone && is_about(at - last, period)) {
        pattern.first_match = pattern.matches++ == 0 ? last : pattern.first_match;
        pattern.last_match = at;
      }
      last = at;
    }
  }
  return pattern;
}

// A kernel that runs once an epoch, to log or to evaluate, recurs as steadily as one that runs once
// a step. What repeats between two of its launches may be layers, or steps if each of them trains.
LaunchPattern within_epochs(const Timeline& timeline, std::span<const Index> calls,
                            std::span<const Index> kernels, const LaunchPattern& outer) {
  const auto last_step = [](std::span<const Index> launches, const LaunchPattern& pattern) {
    return launches.first(pattern.last_match).last(std::min(pattern.period, pattern.last_match));
  };
  const std::optional<LaunchPattern> inner =
      find_launch_pattern(last_step(kernels, outer), timeline.functions.size(), kLeastLoopShare);
  return inner && trains_and_updates(timeline, last_step(last_step(calls, outer), *inner))
             ? within_epochs(timeline, calls, kernels,
                             match_pattern(kernels, inner->kernel, inner->period))
             : outer;
}

bool is_subsequence(std::span<const Index> some, std::span<const Index> all) {
  for (const Index kernel : all) {
    some = some.subspan(!some.empty() && some.front() == kernel ? 1 : 0);
  }
  return some.empty();
}

// How many of a step's launches come before the pattern's kernel: those that do so both the first
// time and the last. A first step may set things up in between, so the loop's end counts too: what
// does not follow the kernel the last time came before it, if it did so at first.
Index find_lead(std::span<const Index> kernels, const LaunchPattern& pattern) {
  const auto shared = [](const auto& a, const auto& b) {
    return static_cast<Index>(std::ranges::mismatch(a, b).in1 - a.begin());
  };
  const std::span<const Index> before(kernels.begin(), std::ranges::find(kernels, pattern.kernel));
  const std::span<const Index> until_last = kernels.first(pattern.last_match);
  const std::span<const Index> step(
      std::ranges::find(std::views::reverse(until_last), pattern.kernel).base() - 1,
      until_last.end());
  const Index by_start = shared(std::views::reverse(before), std::views::reverse(step));
  const auto left_over = step.subspan(shared(step, kernels.subspan(pattern.last_match)));
  return is_subsequence(left_over, before)
             ? std::max(by_start, static_cast<Index>(left_over.size()))
             : by_start;
}

Loop loop_of_pattern(const Timeline& timeline, std::span<const Index> calls,
                     std::span<const Index> kernels, const LaunchPattern& pattern, Index lead) {
  std::vector<Index> edges{std::max(0, pattern.first_match - lead)};
  for (Index at = pattern.first_match + 1, last = pattern.first_match; at <= pattern.last_match;
       ++at) {
    if (kernels[at] == pattern.kernel) {
      // A short step, such as an evaluation, may have fewer launches before the kernel.
      edges.push_back(std::max(at - lead, std::exchange(last, at) + 1));
    }
  }
  // The recording may end part of the way through a step, which only the shortest loop keeps.
  const Index rest = std::min(pattern.period, static_cast<Index>(kernels.size()) - edges.back());
  if (is_about(rest, pattern.period) || count_of(edges) <= kLeastSteps) {
    edges.push_back(edges.back() + rest);
  }
  const Index first = kernels[std::max(0, pattern.last_match - lead)];
  Loop found{.name = timeline.functions[first != kNone ? first : pattern.kernel].label,
             .launches = pattern.period,
             .kernel = pattern.kernel,
             .lead = lead};
  for (size_t next = 1; next < edges.size(); ++next) {
    found.hosts.push_back({timeline.calls[calls[edges[next - 1]]].time.start_ns,
                           timeline.calls[calls[edges[next] - 1]].time.end_ns});
  }
  return found;
}

}  // namespace

bool loads_code(const Timeline& timeline, Index call) {
  return timeline.type_of(timeline.calls[call]).category == CallCategory::kSetUp &&
         cause_of_call(timeline, call) == Cause::kCompilation;
}

void TuningSigns::add(const TuningSigns& later) {
  if (later.time) {
    time = hull(time.value_or(*later.time), *later.time);
  }
  loads += later.loads;
  busy_ns += later.busy_ns;
}

bool TuningSigns::is_tuning() const {
  constexpr int kManyLoads = 8;
  constexpr double kMostBusyShare = 0.2;
  return time && loads >= kManyLoads && busy_ns < kMostBusyShare * time->length();
}

TuningSigns tuning_within(const Timeline& timeline, Interval time) {
  if (timeline.ops.empty() || time.end_ns <= timeline.ops.front().time.start_ns) {
    return {};
  }
  time.start_ns = std::max(time.start_ns, timeline.ops.front().time.start_ns);
  TuningSigns signs{time};
  for (Index call = 0;
       call < count_of(timeline.calls) && timeline.calls[call].time.start_ns < time.end_ns;
       ++call) {
    signs.loads +=
        time.contains(timeline.calls[call].time.start_ns) && loads_code(timeline, call) ? 1 : 0;
  }
  signs.busy_ns = sum_of(timeline.ops, [&](const Op& op) { return shared_length(op.time, time); });
  return signs;
}

bool compiles_until(const Timeline& timeline, int64_t end_ns) {
  return tuning_within(timeline, {kAllTime.start_ns, end_ns}).is_tuning();
}

std::optional<Loop> loop_by_pattern(const Timeline& timeline, std::span<const Index> calls) {
  const std::vector<Index> kernels = launched_kernels(timeline, calls);
  const std::optional<LaunchPattern> longest =
      find_launch_pattern(kernels, timeline.functions.size(), kLeastLoopShare);
  if (auto paired = is_unbroken(longest) ? std::nullopt : find_pattern_of_pairs(kernels);
      is_unbroken(paired) && (!longest || paired->period > 2 * longest->period)) {
    paired->kernel = kernels[paired->last_match];
    const Index after = kernels[paired->last_match - 1];
    const std::vector<Index> marked = only_after(kernels, paired->kernel, after);
    Loop loop = loop_of_pattern(timeline, calls, marked, *paired, find_lead(marked, *paired));
    loop.after = after;
    return loop;
  }
  if (!longest) {
    return std::nullopt;
  }
  const LaunchPattern pattern = within_epochs(timeline, calls, kernels, *longest);
  return loop_of_pattern(timeline, calls, kernels, pattern, find_lead(kernels, pattern));
}

std::optional<Loop> loop_like(const Loop& known, const Timeline& timeline,
                              std::span<const Index> calls) {
  const std::vector<Index> kernels =
      only_after(launched_kernels(timeline, calls), known.kernel, known.after);
  const LaunchPattern pattern = match_pattern(kernels, known.kernel, known.launches);
  return pattern.matches > 0
             ? std::optional(loop_of_pattern(timeline, calls, kernels, pattern, known.lead))
             : std::nullopt;
}

}  // namespace warpglass
