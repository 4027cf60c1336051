#include "analysis/ranks/matching.hpp"

#include <algorithm>

#include "analysis/ranks/communication.hpp"

namespace warpglass {
namespace {

// With fewer, any two series would seem to agree.
constexpr size_t kFewestForClocks = 3;

struct Member {
  size_t rank = 0;
  const CollectiveSeries* series = nullptr;
  int64_t start_unix_ns = 0;
};

// How many more collectives `other` had before those that both recorded. Ranks that started
// recording at different moments differ in that, and only the wall clock can tell by how much.
int64_t index_shift(const Member& first, const Member& other) {
  const std::vector<Collective>& theirs = other.series->kept;
  if (first.series->count == other.series->count ||
      first.series->thinning + other.series->thinning > 0) {
    return 0;
  }
  std::vector<int64_t> shifts;
  for (const Collective& ours : first.series->kept) {
    const int64_t end_ns = ours.end_ns + (first.start_unix_ns - other.start_unix_ns);
    auto nearest = std::ranges::lower_bound(theirs, end_ns, {}, &Collective::end_ns);
    if (nearest != theirs.begin() && nearest != theirs.end()) {
      nearest -= end_ns - nearest[-1].end_ns < nearest->end_ns - end_ns ? 1 : 0;
      shifts.push_back(nearest->index - ours.index);
    }
  }
  return median_of(std::move(shifts));
}

MatchedSeries match(const std::vector<Member>& members) {
  MatchedSeries matched{members.front().series, members.size()};
  std::vector<int64_t> shifts;
  for (const Member& member : members) {
    matched.members.push_back(member.rank);
    matched.weight = std::max(matched.weight, int64_t{1} << member.series->thinning);
    shifts.push_back(index_shift(members.front(), member));
  }
  for (const Collective& ours : matched.first->kept) {
    std::vector<Collective> parts;
    for (size_t i = 0; i < members.size() && parts.size() == i; ++i) {
      const std::vector<Collective>& kept = members[i].series->kept;
      const auto part =
          std::ranges::lower_bound(kept, ours.index + shifts[i], {}, &Collective::index);
      if (part != kept.end() && part->index == ours.index + shifts[i]) {
        parts.push_back(*part);
      }
    }
    if (parts.size() == members.size()) {
      matched.instances.push_back(std::move(parts));
    }
  }
  return matched;
}

// Two parts of one collective, on two clocks.
struct EndGap {
  int64_t gap_ns = 0;  // The first one's end less the second's.
  int64_t first_length_ns = 0;
  int64_t second_length_ns = 0;
};

// What to add to the second clock, if most of the parts then overlap.
std::optional<int64_t> agreed_offset(const std::vector<EndGap>& gaps) {
  std::vector<int64_t> values(gaps.size());
  std::ranges::transform(gaps, values.begin(), &EndGap::gap_ns);
  const int64_t offset_ns = median_of(std::move(values));
  const size_t overlapping = std::ranges::count_if(gaps, [&](const EndGap& gap) {
    return gap.gap_ns - offset_ns <= gap.first_length_ns &&
           offset_ns - gap.gap_ns <= gap.second_length_ns;
  });
  return overlapping >= kFewestForClocks && overlapping * 2 > gaps.size() ? std::optional(offset_ns)
                                                                          : std::nullopt;
}

}  // namespace

int64_t median_of(std::vector<int64_t> values) {
  if (values.empty()) {
    return 0;
  }
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::vector<MatchedSeries> match_collectives(std::span<const RankSummary> ranks) {
  std::map<std::array<std::string_view, 3>, std::vector<Member>> by_kind;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    for (const CollectiveSeries& series : ranks[rank].collectives) {
      by_kind[{series.library, series.operation, series.communicator}].push_back(
          {rank, &series, ranks[rank].start_unix_ns});
    }
  }
  std::vector<MatchedSeries> matched;
  matched.reserve(by_kind.size());
  for (const auto& [kind, members] : by_kind) {
    matched.push_back(match(members));
  }
  return matched;
}

std::vector<std::optional<int64_t>> refine_clocks(std::span<const RankSummary> ranks,
                                                  std::span<const MatchedSeries> matched) {
  // A clock is known by the first rank that uses it.
  std::map<std::string_view, size_t> first_user;
  std::vector<size_t> clock_of;
  for (const RankSummary& rank : ranks) {
    clock_of.push_back(
        first_user.try_emplace(rank.host.empty() ? rank.source : rank.host, clock_of.size())
            .first->second);
  }
  std::map<std::pair<size_t, size_t>, std::vector<EndGap>> gaps;
  for (const MatchedSeries& series : matched) {
    const size_t first = series.members.front();
    for (size_t i = 1; i < series.members.size() && holds_all_ranks(series.first->operation); ++i) {
      const size_t other = series.members[i];
      std::vector<EndGap>& between = gaps[{clock_of[first], clock_of[other]}];
      for (const std::vector<Collective>& parts : series.instances) {
        between.push_back({ranks[first].start_unix_ns - ranks[other].start_unix_ns +
                               parts[0].end_ns - parts[i].end_ns,
                           parts[0].end_ns - parts[0].start_ns,
                           parts[i].end_ns - parts[i].start_ns});
      }
    }
  }
  std::multimap<size_t, std::pair<size_t, int64_t>> links;
  for (const auto& [clocks, between] : gaps) {
    if (const std::optional<int64_t> offset_ns = agreed_offset(between)) {
      links.insert({clocks.first, {clocks.second, *offset_ns}});
      links.insert({clocks.second, {clocks.first, -*offset_ns}});
    }
  }
  std::vector<std::optional<int64_t>> offsets(ranks.size());
  offsets.at(0) = 0;
  std::vector<size_t> reached = {0};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (auto [link, end] = links.equal_range(reached[next]); link != end; ++link) {
      if (const auto [clock, offset_ns] = link->second; !offsets[clock]) {
        offsets[clock] = *offsets[link->first] + offset_ns;
        reached.push_back(clock);
      }
    }
  }
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    offsets[rank] = offsets[clock_of[rank]];
  }
  return offsets;
}

}  // namespace warpglass
