#include "analysis/rules/measured_launches.hpp"

#include "report/kernels/alike_times.hpp"

namespace warpglass {
namespace {

// For each type, the kernels with its configuration, and those with only its name that have none.
std::vector<std::vector<Index>> candidates_of(const Timeline& timeline,
                                              const std::vector<MeasuredKernel>& measured) {
  std::vector<std::vector<Index>> candidates(timeline.op_types.size());
  for (Index index = 0; index < count_of(measured); ++index) {
    const MeasuredKernel& kernel = measured[index];
    std::vector<Index> named;
    std::vector<Index> alike;
    for (Index type = 0; type < count_of(timeline.op_types); ++type) {
      const OpType& sort = timeline.op_types[type];
      if (timeline.functions[sort.function].name == kernel.name) {
        (sort.grid == kernel.grid && sort.block == kernel.block ? alike : named).push_back(type);
      }
    }
    for (const Index type : alike.empty() ? named : alike) {
      candidates[type].push_back(index);
    }
  }
  return candidates;
}

}  // namespace

std::vector<Index> match_launches(const Timeline& timeline,
                                  const std::vector<MeasuredKernel>& measured) {
  const auto candidates = candidates_of(timeline, measured);
  // A kernel that ran faster or slower by itself is known by the launch that comes nearest to it.
  std::vector<std::optional<double>> nearest_ns(measured.size());
  for (const Op& op : timeline.ops) {
    for (const Index kernel : candidates[op.type]) {
      const auto ns = static_cast<double>(op.own_time().length());
      const double own_ns = measured[kernel].duration_ns.value_or(ns);
      if (!nearest_ns[kernel] ||
          time_distance(ns, own_ns) < time_distance(*nearest_ns[kernel], own_ns)) {
        nearest_ns[kernel] = ns;
      }
    }
  }
  std::vector<Index> matches(timeline.ops.size(), kNone);
  for (size_t at = 0; at < matches.size(); ++at) {
    const auto ns = static_cast<double>(timeline.ops[at].own_time().length());
    // One that has counters goes before one that was only timed.
    std::pair<int, double> best{-1, 0};
    for (const Index kernel : candidates[timeline.ops[at].type]) {
      const double own_ns = measured[kernel].duration_ns ? *nearest_ns[kernel] : ns;
      const std::pair merit(measured[kernel].passes > 0 ? 1 : 0, -time_distance(ns, own_ns));
      if (are_alike_times(ns, own_ns) && merit > best) {
        best = merit;
        matches[at] = kernel;
      }
    }
  }
  return matches;
}

}  // namespace warpglass
