#include "analysis/ranks/clocks.hpp"

#include <algorithm>

#include "analysis/ranks/matching.hpp"
#include "base/projections.hpp"
#include "base/quantile.hpp"

namespace warpglass {
namespace {

// With fewer, any two series would seem to agree, and any three points would lie near a line.
constexpr size_t kFewestForOffset = 3;
constexpr size_t kFewestForDrift = 12;
// NTP slews a clock by at most 500 parts in a million, and two may go opposite ways.
constexpr double kMostDrift = 1e-3;

// Two parts of one collective, on two clocks.
struct Pair {
  const Collective* first;
  const Collective* second;
};

// What is left of the gap between their ends, once the second's clock is converted.
int64_t error_ns(const Pair& pair, const Clock& clock) {
  return pair.first->end_ns - clock.convert(pair.second->end_ns);
}

Clock clock_with(double drift, std::span<const Pair> pairs) {
  Clock clock{pairs.front().second->end_ns, 0, drift};
  clock.offset_ns =
      median(vector_of(pairs, [&](const Pair& pair) { return error_ns(pair, clock); }));
  return clock;
}

// The median slope between pairs that lie half the run apart.
double drift_of(std::span<const Pair> pairs) {
  std::vector<double> slopes;
  for (size_t early = 0, late = pairs.size() / 2; late < pairs.size(); ++early, ++late) {
    const int64_t passed_ns = pairs[late].second->end_ns - pairs[early].second->end_ns;
    const int64_t first_passed_ns = pairs[late].first->end_ns - pairs[early].first->end_ns;
    slopes.push_back(passed_ns > 0 ? static_cast<double>(first_passed_ns) / passed_ns - 1 : 0);
  }
  const double drift = quantile(std::move(slopes), 0.5);
  return std::abs(drift) <= kMostDrift ? drift : 0;
}

// From the second clock to the first, if most of the parts then overlap.
std::optional<Clock> agreed_clock(std::vector<Pair>& pairs) {
  if (pairs.size() < kFewestForOffset) {
    return std::nullopt;
  }
  std::ranges::stable_sort(pairs, {}, [](const Pair& pair) { return pair.second->end_ns; });
  const auto scatter_ns = [&](const Clock& clock) {
    return median(
        vector_of(pairs, [&](const Pair& pair) { return std::abs(error_ns(pair, clock)); }));
  };
  Clock clock = clock_with(0, pairs);
  if (pairs.size() >= kFewestForDrift) {
    const Clock drifting = clock_with(drift_of(pairs), pairs);
    clock = 2 * scatter_ns(drifting) < scatter_ns(clock) ? drifting : clock;
  }
  const size_t overlapping = std::ranges::count_if(pairs, [&](const Pair& pair) {
    return error_ns(pair, clock) <= pair.first->length_ns() &&
           -error_ns(pair, clock) <= pair.second->length_ns();
  });
  return overlapping >= kFewestForOffset && overlapping * 2 > pairs.size() ? std::optional(clock)
                                                                           : std::nullopt;
}

Clock inverse(const Clock& clock) {
  return {clock.from_unix_ns + clock.offset_ns, -clock.offset_ns, -clock.drift / (1 + clock.drift)};
}

Clock chain(const Clock& inner, const Clock& outer) {
  return {inner.from_unix_ns,
          outer.convert(inner.from_unix_ns + inner.offset_ns) - inner.from_unix_ns,
          inner.drift + outer.drift + inner.drift * outer.drift};
}

}  // namespace

std::vector<std::optional<Clock>> refine_clocks(std::span<const RankSummary> ranks,
                                                std::span<const MatchedSeries> matched) {
  // A clock is known by the first rank that uses it.
  std::map<std::string_view, size_t> first_user;
  std::vector<size_t> clock_of;
  for (const RankSummary& rank : ranks) {
    clock_of.push_back(first_user.try_emplace(clock_name(rank), clock_of.size()).first->second);
  }
  std::map<std::pair<size_t, size_t>, std::vector<Pair>> pairs;
  for (const MatchedSeries& series : matched) {
    for (size_t i = 1; i < series.members.size(); ++i) {
      auto& between = pairs[{clock_of[series.members[0]], clock_of[series.members[i]]}];
      for (const std::vector<Collective>& parts : series.instances) {
        between.push_back({&parts[0], &parts[i]});
      }
    }
  }
  // By the clock that a link leads to.
  std::multimap<size_t, std::pair<size_t, Clock>> links;
  for (auto& [ends, between] : pairs) {
    if (const std::optional<Clock> clock = agreed_clock(between)) {
      links.insert({ends.first, {ends.second, *clock}});
      links.insert({ends.second, {ends.first, inverse(*clock)}});
    }
  }
  std::vector<std::optional<Clock>> clocks(ranks.size());
  clocks.at(0) = Clock{};
  std::vector<size_t> reached = {0};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (auto [link, end] = links.equal_range(reached[next]); link != end; ++link) {
      if (const auto& [from, clock] = link->second; !clocks[from]) {
        clocks[from] = chain(clock, *clocks[link->first]);
        reached.push_back(from);
      }
    }
  }
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    clocks[rank] = clocks[clock_of[rank]];
  }
  return clocks;
}

}  // namespace warpglass
