#include "analysis/ranks/durations.hpp"

#include <algorithm>
#include <bit>

namespace warpglass {
namespace {

constexpr int kKeptBits = 7;

int64_t bucket_width(int64_t duration_ns) {
  return int64_t{1} << std::max<int>(
             0, std::bit_width(static_cast<uint64_t>(duration_ns)) - kKeptBits);
}

// The duration that has `index` shorter ones before it.
int64_t at_index(const Durations& durations, int64_t index) {
  for (const auto& [lowest_ns, count] : durations.buckets) {
    index -= count;
    if (index < 0) {
      return std::max(durations.min_ns,
                      std::min(lowest_ns + bucket_width(lowest_ns) / 2, durations.max_ns));
    }
  }
  return 0;
}

}  // namespace

void Durations::add(int64_t duration_ns) {
  duration_ns = std::max<int64_t>(duration_ns, 0);
  ++count;
  total_ns += duration_ns;
  min_ns = std::min(min_ns, duration_ns);
  max_ns = std::max(max_ns, duration_ns);
  ++buckets[duration_ns & -bucket_width(duration_ns)];
}

void Durations::merge(const Durations& other) {
  count += other.count;
  total_ns += other.total_ns;
  min_ns = std::min(min_ns, other.min_ns);
  max_ns = std::max(max_ns, other.max_ns);
  for (const auto& [lowest_ns, added] : other.buckets) {
    buckets[lowest_ns] += added;
  }
}

int64_t Durations::median_ns() const {
  return (at_index(*this, (count - 1) / 2) + at_index(*this, count / 2)) / 2;
}

}  // namespace warpglass
