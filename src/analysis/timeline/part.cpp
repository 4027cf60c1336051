// Chooses the stretch of a large report that is read.
#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/timeline/loading.hpp"
#include "base/error.hpp"

namespace warpglass {
namespace {

// Enough to place the edges of a part of a thousandth to within a tenth of its length.
constexpr int64_t kMostSamples = 250'000;

// When the run's work began, or a sample of that, in order. Kernels tell best where the work is,
// but a run may have next to none.
std::vector<int64_t> sample_starts(const Database& report) {
  constexpr int64_t kLeastShareIn = 20;
  std::vector<std::pair<const char*, int64_t>> counts;
  int64_t all = 0;
  for (const char* table : {"kernels", "graph_launches", "memory_ops", "ranges", "api_calls"}) {
    const int64_t count = as_integer(report.scalar(text("SELECT count(*) FROM stored.{}", table)));
    all += counts.emplace_back(table, count).second;
  }
  const auto [table, count] = *std::ranges::find_if(
      counts, [&](const auto& each) { return each.second * kLeastShareIn >= all; });
  std::vector<int64_t> starts;
  for_each_row(report,
               text("SELECT start_ns FROM stored.{} WHERE hash(id) % {} = 0 AND start_ns NOTNULL",
                    table, count / kMostSamples + 1),
               [&](const Batch& batch, size_t row) { starts.push_back(batch.integer(row, 0)); });
  std::ranges::sort(starts);
  return starts;
}

// Of the ranges with these labels, the one in the middle. Not a moment between two, which may be
// far from both.
std::optional<Interval> middle_range(const Database& report, const std::vector<int64_t>& labels,
                                     int64_t end_ns) {
  const std::string ranges =
      text("FROM stored.ranges WHERE label_id IN (SELECT unnest([{}]::BIGINT[]))",
           fmt::join(labels, ","));
  std::optional<Interval> found;
  for_each_row(report,
               text("SELECT start_ns, duration_ns {0} ORDER BY 1, 2 LIMIT 1 OFFSET (SELECT "
                    "count(*) // 2 {0})",
                    ranges),
               [&](const Batch& batch, size_t row) { found = interval_at(batch, row, end_ns); });
  return found;
}

}  // namespace

Interval choose_part(const Database& report, Interval run, double share,
                     const std::vector<int64_t>& labels) {
  const std::vector<int64_t> starts = sample_starts(report);
  const int64_t count = std::ssize(starts);
  const int64_t length = std::max<int64_t>(1, static_cast<int64_t>(share * count));
  if (length >= count) {
    return run;
  }
  const auto place = [&](int64_t ns) {
    return std::ranges::lower_bound(starts, ns) - starts.begin();
  };
  const Interval around =
      labels.empty() ? run : middle_range(report, labels, run.end_ns).value_or(run);
  const int64_t first = std::clamp<int64_t>(
      (place(around.start_ns) + place(around.end_ns) - length) / 2, 0, count - length);
  return {first == 0 ? run.start_ns : starts[first],
          first + length == count ? run.end_ns : starts[first + length]};
}

}  // namespace warpglass
