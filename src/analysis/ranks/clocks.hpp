// What the collectives of a job say of its hosts' clocks.
#pragma once

#include <cmath>
#include <span>

#include "analysis/ranks/summary.hpp"

namespace warpglass {

struct MatchedSeries;

// From one wall clock to another.
struct Clock {
  int64_t from_unix_ns = 0;
  int64_t offset_ns = 0;  // What to add at that moment.
  double drift = 0;       // How much that grows in each nanosecond.

  int64_t convert(int64_t unix_ns) const {
    return unix_ns + offset_ns + std::llround(drift * static_cast<double>(unix_ns - from_unix_ns));
  }
};

// Ranks of one host, or of one file, share a clock.
inline std::string_view clock_name(const RankSummary& rank) {
  return rank.host.empty() ? rank.source : rank.host;
}

// For each rank, the way to the first rank's clock. Collectives that hold all ranks end together,
// so between two hosts it is a line through the gaps between their ends. Empty where too few agree.
// `matched` has only such collectives, each part on its own rank's clock.
std::vector<std::optional<Clock>> refine_clocks(std::span<const RankSummary> ranks,
                                                std::span<const MatchedSeries> matched);

}  // namespace warpglass
