#include "analysis/timeline/loops.hpp"

#include <algorithm>
#include <map>

#include "analysis/timeline/kernel_kinds.hpp"

namespace warpglass {
namespace {

constexpr size_t kLeastSteps = 3;
// A step must hold this share of the launches, and a rival nearly as good may win by being longer.
constexpr double kLeastCoverage = 0.6;
constexpr double kNearlyAsGood = 0.85;

bool sounds_like_step(std::string_view name) { return has_word(name, "step iter batch frame"); }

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
  struct Recurrence {
    Index last = kNone;
    Index period = 0;
    Index votes = 0;
    Index matches = 0;
    Index first_match = kNone;
    Index last_match = kNone;

    bool fits(Index distance) const { return is_about(distance, period); }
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
