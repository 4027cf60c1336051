// Which collectives of different ranks are the same one, and what that says of the ranks' clocks.
#pragma once

#include <span>

#include "analysis/ranks/summary.hpp"

namespace warpglass {

// The series of one operation on one communicator, over the ranks that have it.
struct MatchedSeries {
  const CollectiveSeries* first = nullptr;
  size_t holders = 0;           // How many ranks have the series.
  std::vector<size_t> members;  // Indices of ranks.
  int64_t weight = 1;           // How many collectives each instance stands for.
  // Each has the part of every member, in their order, on that member's own clock.
  std::vector<std::vector<Collective>> instances;
};

std::vector<MatchedSeries> match_collectives(std::span<const RankSummary> ranks);

// For each rank, what to add to its wall clock to get the first rank's. Ranks of one host share a
// clock. Between hosts the difference is the median gap between the ends of collectives that hold
// all ranks, since those end together. Empty where too few of them agree.
std::vector<std::optional<int64_t>> refine_clocks(std::span<const RankSummary> ranks,
                                                  std::span<const MatchedSeries> matched);

// The lower one of two middle values, or 0 for none.
int64_t median_of(std::vector<int64_t> values);

}  // namespace warpglass
