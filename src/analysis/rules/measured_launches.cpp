#include "analysis/rules/measured_launches.hpp"

#include <cmath>

namespace warpglass {
namespace {

// Caches, clocks and other streams change one shape's time by up to this factor.
constexpr double kAlikeFactor = 1.5;
// A short kernel's time is mostly its start, whatever the shape.
constexpr double kFixedNs = 5000;

double distance(double ns, double other_ns) {
  return std::abs(std::log((ns + kFixedNs) / (other_ns + kFixedNs)));
}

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
      const auto ns = static_cast<double>(op.time.length());
      const double own_ns = measured[kernel].duration_ns.value_or(ns);
      if (!nearest_ns[kernel] || distance(ns, own_ns) < distance(*nearest_ns[kernel], own_ns)) {
        nearest_ns[kernel] = ns;
      }
    }
  }
  std::vector<Index> matches(timeline.ops.size(), kNone);
  for (size_t at = 0; at < matches.size(); ++at) {
    const auto ns = static_cast<double>(timeline.ops[at].time.length());
    // One that has counters goes before one that was only timed.
    std::pair<int, double> best{-1, 0};
    for (const Index kernel : candidates[timeline.ops[at].type]) {
      const double apart = measured[kernel].duration_ns ? distance(ns, *nearest_ns[kernel]) : 0;
      const std::pair merit(measured[kernel].passes > 0 ? 1 : 0, -apart);
      if (apart <= std::log(kAlikeFactor) && merit > best) {
        best = merit;
        matches[at] = kernel;
      }
    }
  }
  return matches;
}

}  // namespace warpglass
