#include "report/kernels/kernel_occupancy.hpp"

#include "base/error.hpp"

namespace warpglass {
namespace {

BlockResources resources_of(const MeasuredKernel& kernel) {
  return {kernel.block_threads(), kernel.registers,
          kernel.static_shared_bytes + kernel.dynamic_shared_bytes};
}

}  // namespace

std::optional<Occupancy> theoretical_occupancy(const MeasuredKernel& kernel) {
  const auto architecture = architecture_of(kernel.compute_major, kernel.compute_minor);
  const BlockResources block = resources_of(kernel);
  if (!architecture || block.threads <= 0 || block.registers <= 0 || block.shared_bytes < 0) {
    return std::nullopt;
  }
  return compute_occupancy(*architecture, block);
}

std::optional<KernelOccupancy> kernel_occupancy(const MeasuredKernel& kernel) {
  const std::optional<Occupancy> theoretical = theoretical_occupancy(kernel);
  if (!theoretical) {
    return std::nullopt;
  }
  return KernelOccupancy{
      *theoretical, kernel.value("sm__warps_active.avg.pct_of_peak_sustained_active"),
      occupancy_curves(*architecture_of(kernel.compute_major, kernel.compute_minor),
                       resources_of(kernel))};
}

Table occupancy_steps(const std::vector<OccupancyCurve>& curves) {
  Table table{"occupancy_curves",
              "Occupancy as one resource varies",
              {{"Resource"}, {"Amount"}, {"Occupancy", "%"}, {"Launch"}},
              {}};
  for (const OccupancyCurve& curve : curves) {
    bool marked = false;
    for (size_t i = 0; i < curve.points.size(); ++i) {
      const OccupancyCurve::Point& point = curve.points[i];
      // Occupancy rises and falls with every warp of a block, so only the usual sizes are listed.
      const bool is_listed =
          curve.unit == "thread"
              ? point.amount % 128 == 0 || point.amount <= 64 ||
                    (!marked && curve.current <= point.amount)
              : i + 1 == curve.points.size() || curve.points[i + 1].percent != point.percent;
      if (is_listed) {
        const bool is_here = !marked && curve.current <= point.amount;
        marked |= is_here;
        table.rows.push_back({curve.resource + (curve.unit == "thread" ? "" : " up to"),
                              point.amount, point.percent,
                              is_here ? text("at {}", curve.current) : std::string()});
      }
    }
  }
  return table;
}

}  // namespace warpglass
