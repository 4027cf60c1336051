#include "analysis/ranks/compute.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/ranks/communication.hpp"
#include "base/projections.hpp"
#include "base/quantile.hpp"

namespace warpglass {
namespace {

struct RankShare {
  size_t rank = 0;
  int64_t total_ns = 0;
  int64_t launches = 0;
};

int64_t count_of_meetings(const RankSummary& rank) {
  return sum_of(rank.collectives, [](const CollectiveSeries& series) {
    return holds_all_ranks(series.operation) ? series.count : 0;
  });
}

// What cuts each rank's figures down to the shortest recording. Neither sign is enough alone: a
// stage of a pipeline may have more collectives in the same time, and a rank may start up sooner.
// A long start-up brings wall times close together, so a longer steady time counts too.
std::vector<double> scales_of(std::span<const RankSummary> ranks, std::span<const size_t> members) {
  const auto shares_of = [&](const auto& measure) {
    const std::vector<double> values = vector_of(
        members, [&](size_t rank) -> double { return std::invoke(measure, ranks[rank]); });
    const double least = std::ranges::min(values);
    return vector_of(values, [&](double value) { return least > 0 ? least / value : 1; });
  };
  std::vector<double> scales =
      shares_of([](const RankSummary& rank) { return rank.steady.value().length_ns(); });
  std::ranges::transform(scales, shares_of(&RankSummary::wall_ns), scales.begin(),
                         std::ranges::min);
  std::ranges::transform(scales, shares_of(count_of_meetings), scales.begin(), std::ranges::max);
  return scales;
}

// The zeros of the ranks that lack a part are not listed, since each rank may have its own parts.
int64_t median_with_zeros(std::vector<int64_t> values, size_t count) {
  const size_t zeros = count - values.size();
  const size_t middle = (count - 1) / 2;
  if (middle < zeros) {
    return 0;
  }
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(middle - zeros);
  std::ranges::nth_element(values, at);
  return *at;
}

void add_spread(const std::vector<RankShare>& shares, size_t rank_count, size_t busiest_rank,
                ComputePart& part) {
  const RankShare most = std::ranges::max(shares, {}, &RankShare::total_ns);
  const std::vector<int64_t> totals_ns = vector_of(shares, &RankShare::total_ns);
  const auto busiest = std::ranges::find(shares, busiest_rank, &RankShare::rank);
  part.median_ns = median_with_zeros(totals_ns, rank_count);
  part.min_ns = shares.size() < rank_count ? 0 : std::ranges::min(totals_ns);
  part.max_ns = most.total_ns;
  part.max_rank = most.rank;
  part.median_launches = median_with_zeros(vector_of(shares, &RankShare::launches), rank_count);
  part.max_rank_launches = most.launches;
  part.busiest_rank_ns = busiest == shares.end() ? 0 : busiest->total_ns;
}

}  // namespace

const ComputePart* ComputeComparison::main_cause(std::string_view kind) const {
  const auto lead_ns = [&](const ComputePart& part) {
    return part.kind == kind ? part.busiest_rank_ns - part.median_ns : 0;
  };
  const auto found = std::ranges::max_element(parts, {}, lead_ns);
  return found != parts.end() && lead_ns(*found) > 0 ? &*found : nullptr;
}

std::optional<ComputeComparison> compare_compute(std::span<const RankSummary> ranks) {
  std::vector<size_t> members;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    if (ranks[rank].whole.compute_ns > 0) {
      members.push_back(rank);
    }
  }
  if (members.size() < 2 || !have_steady_times(ranks)) {
    return std::nullopt;
  }
  const std::vector<double> scales = scales_of(ranks, members);
  std::vector<int64_t> computes_ns;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<RankShare>> by_part;
  for (size_t i = 0; i < members.size(); ++i) {
    const auto scaled = [&](int64_t amount) -> int64_t { return std::llround(scales[i] * amount); };
    computes_ns.push_back(scaled(ranks[members[i]].whole.compute_ns));
    for (const RankActivity& part : ranks[members[i]].compute_parts) {
      std::vector<RankShare>& shares = by_part[{part.kind, part.name}];
      // Names that differ only in bytes that are no UTF-8 are one name in a summary's file.
      if (shares.empty() || shares.back().rank != members[i]) {
        shares.push_back({members[i], scaled(part.total_ns), scaled(part.count)});
      }
    }
  }
  const auto busiest = std::ranges::max_element(computes_ns);
  ComputeComparison comparison{
      .busiest_rank = members[busiest - computes_ns.begin()],
      .busiest_ns = *busiest,
      .median_ns = median(computes_ns),
      .mean_ns = std::llround(sum_of(computes_ns, [](int64_t ns) -> double { return ns; }) /
                              members.size()),
      .is_scaled = std::ranges::min(scales) < 1};
  for (const auto& [key, shares] : by_part) {
    comparison.parts.push_back({std::string(key.first), std::string(key.second)});
    add_spread(shares, members.size(), comparison.busiest_rank, comparison.parts.back());
  }
  std::ranges::stable_sort(comparison.parts, std::greater(), [](const ComputePart& part) {
    return std::tuple(part.kind == "module", part.excess_ns(), part.max_ns);
  });
  return comparison;
}

}  // namespace warpglass
