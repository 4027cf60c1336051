// Which collectives of different ranks are the same one.
#pragma once

#include "analysis/ranks/clocks.hpp"

namespace warpglass {

// The series of one operation on one communicator, over the ranks that have it.
struct MatchedSeries {
  const CollectiveSeries* first = nullptr;
  size_t holders = 0;           // How many ranks have the series.
  std::vector<size_t> members;  // Indices of ranks.
  int64_t weight = 1;           // How many collectives each instance stands for.
  // Each has the part of every member, in their order, in nanoseconds since 1970.
  std::vector<std::vector<Collective>> instances;
};

struct Matching {
  std::vector<MatchedSeries> series;  // On the first rank's clock, as far as that is known.
  std::vector<std::optional<Clock>> clocks;
  std::vector<bool> is_shifted;  // By rank: it did not start recording where the others did.
};

Matching match_collectives(std::span<const RankSummary> ranks);

}  // namespace warpglass
