// Statistics of durations that merge exactly: merging gives the same bits as adding every duration
// to one, in any order. All is kept in integers for that reason.
#pragma once

#include <cstdint>
#include <limits>
#include <map>

namespace warpglass {

struct Durations {
  int64_t count = 0;
  int64_t total_ns = 0;
  int64_t min_ns = std::numeric_limits<int64_t>::max();
  int64_t max_ns = 0;
  // Counts by a duration's 7 leading bits, with the other bits cleared.
  std::map<int64_t, int64_t> buckets;

  void add(int64_t duration_ns);
  void merge(const Durations& other);

  // Off by at most 1 part in 128 (0.8%).
  int64_t median_ns() const;

  bool operator==(const Durations&) const = default;
};

}  // namespace warpglass
