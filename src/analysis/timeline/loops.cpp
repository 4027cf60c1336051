#include "analysis/timeline/loops.hpp"

#include <algorithm>
#include <map>

#include "base/name_words.hpp"

namespace warpglass {
namespace {

// A step must hold this share of the launches.
constexpr double kLeastCoverage = 0.6;

bool sounds_like_step(std::string_view name) {
  return has_word(name, "*step* *iter* *batch* *frame*");
}

struct Family : Loop {
  double coverage = 0;
  bool sounds_right = false;
};

std::vector<Family> range_families(const Timeline& timeline, const IntervalSet& window,
                                   Index process) {
  std::vector<Family> families;
  std::map<std::string, Index> by_name;
  std::vector<Index> by_type;
  for (const RangeType& type : timeline.range_types) {
    if (type.is_operator && !type.name.starts_with("ProfilerStep")) {
      by_type.push_back(kNone);
      continue;
    }
    const auto [found, is_new] = by_name.try_emplace(type.family, count_of(families));
    if (is_new) {
      families.push_back({{type.family}, 0, sounds_like_step(type.name)});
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

int64_t extent_ns(const std::vector<Family>& families) {
  Interval extent{INT64_MAX, INT64_MIN};
  for (const Family& family : families) {
    for (const Interval& time : family.hosts) {
      extent = {std::min(extent.start_ns, time.start_ns), std::max(extent.end_ns, time.end_ns)};
    }
  }
  return extent.start_ns < extent.end_ns ? extent.length() : 1;
}

}  // namespace

std::optional<Loop> loop_by_range(const Timeline& timeline, const IntervalSet& window,
                                  std::span<const Index> calls) {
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
  std::vector<Family> families = range_families(timeline, window, process);
  const double whole = calls.empty() ? extent_ns(families) : std::ssize(calls);
  double best_coverage = 0;
  for (Family& family : families) {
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
    // A profiler's own steps are steps however few it recorded.
    const size_t least = family.name.starts_with("ProfilerStep") ? 1 : kLeastSteps;
    family.coverage = family.hosts.size() < least ? 0 : family.coverage / whole;
    best_coverage = std::max(best_coverage, family.coverage);
  }
  std::erase_if(families, [&](const Family& family) {
    return family.coverage < std::max(kLeastCoverage, kNearlyAsGood * best_coverage);
  });
  if (families.empty()) {
    return std::nullopt;
  }
  return std::move(*std::ranges::min_element(families, {}, [](const Family& family) {
    return std::tuple(!family.sounds_right, family.hosts.size() == 1, family.hosts.size());
  }));
}

std::optional<Loop> loop_by_pattern(const Timeline& timeline, std::span<const Index> calls) {
  std::vector<Index> tokens(calls.size());
  std::ranges::transform(calls, tokens.begin(), [&](Index call) {
    return timeline.type_of(timeline.ops[timeline.ops_of(call).front()]).function;
  });
  const std::optional<LaunchPattern> anchor =
      find_launch_pattern(tokens, timeline.functions.size(), kLeastCoverage);
  if (!anchor) {
    return std::nullopt;
  }
  const Index function = anchor->kernel;
  Loop found{.name = timeline.functions[function].label, .launches = anchor->period};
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

}  // namespace warpglass
