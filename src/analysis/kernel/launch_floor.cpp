#include "analysis/kernel/launch_floor.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/floors/rates.hpp"
#include "analysis/kernel/memory_hierarchy.hpp"
#include "analysis/kernel/roofline.hpp"
#include "base/error.hpp"
#include "nvidia/l2_rates.hpp"
#include "report/kernels/guesses.hpp"

namespace warpglass {
namespace {

constexpr const char* kAskedFor =
    "first(derived__footprint_bytes_read, derived__requested_bytes_read) + "
    "first(derived__footprint_bytes_written, derived__requested_bytes_written)";

// The two ends of the memory system each bound the footprint from above, but for what lay in L2
// already. Infinite if neither is known.
double most_bytes(const MeasuredKernel& kernel) {
  const double from_l2 = std::min<double>(
      kernel.l2_bytes, kernel.compute("32 * lts__t_sectors_srcunit_tex_op_read.sum").value_or(0));
  return std::min(kernel.compute(kAskedFor).value_or(INFINITY),
                  std::max(from_l2, kernel.value("dram__bytes.sum").value_or(INFINITY)));
}

// What the counters show to come from L2 need not wait for DRAM.
double memory_ns(const MeasuredKernel& kernel, double bytes, double dram_rate) {
  const double dram_ns = time_at(bytes, dram_rate);
  const double l2_ns = time_at(bytes, kL2Attained.read_bytes * sm_cycles_per_second(kernel));
  const double moved = kernel.is_estimated() ? bytes : dram_bytes(kernel).value_or(bytes);
  return l2_ns > 0 ? std::min(dram_ns, std::max(l2_ns, time_at(moved, dram_rate))) : dram_ns;
}

double compute_ns(const MeasuredKernel& kernel) {
  const auto pipe_ns = [&](const char* pipe) {
    const auto percent = kernel.value(text("{}.avg.pct_of_peak_sustained_elapsed", pipe));
    return percent.value_or(0) / 100 * *kernel.duration_ns;
  };
  // Special functions are no FLOPs.
  double ns = pipe_ns("sm__inst_executed_pipe_xu");
  bool shows_tensor_flops = false;
  for (const Roofline::Arithmetic& each : kernel_roofline(kernel).arithmetic) {
    ns = std::max(ns, time_at(each.flops, each.peak_flops_per_second));
    shows_tensor_flops |= each.flops > 0 && each.name.starts_with("Tensor");
  }
  // Small tensor instructions keep their pipe busy for longer than their FLOPs need.
  return std::max(ns, shows_tensor_flops ? 0 : pipe_ns("sm__pipe_tensor_cycles_active")) /
         kAttainedComputeShare;
}

}  // namespace

double sm_cycles_per_second(const MeasuredKernel& kernel) {
  return static_cast<double>(kernel.sm_count) *
         kernel.value("sm__cycles_elapsed.avg.per_second").value_or(0);
}

std::optional<LaunchFloor> launch_floor(const MeasuredKernel& kernel) {
  const auto memory_rate = kernel.value("dram__bytes.sum.peak_sustained_elapsed.per_second");
  if (!(memory_rate > 0) || !(kernel.duration_ns > 0)) {
    return std::nullopt;
  }
  const std::optional<double> footprint = kernel.compute(kFootprintBytes);
  const double bytes = footprint.value_or(most_bytes(kernel));
  const double known_bytes = std::isinf(bytes) ? 0 : bytes;
  const double dram_rate = kAttainedMemoryShare * *memory_rate;
  LaunchFloor floor{
      .memory_ns = memory_ns(kernel, known_bytes, dram_rate),
      .compute_ns = compute_ns(kernel),
      .is_sure = (footprint || std::isinf(bytes)) && !is_guessed(kernel, "derived__flops_fp32")};
  floor.ns =
      std::min(*kernel.duration_ns, std::max({kLaunchFloorNs, floor.memory_ns, floor.compute_ns}));
  floor.usual_ns = std::max(floor.ns, std::sqrt(floor.memory_ns * time_at(known_bytes, dram_rate)));
  // With one sort of work unknown, a kernel that is busy with it would seem far from its floor.
  constexpr double kMostOfTheTime = 0.5;
  const bool is_whole = !std::isinf(bytes) && kernel.value("derived__flops_fp32");
  return is_whole || floor.ns >= kMostOfTheTime * *kernel.duration_ns ? std::optional(floor)
                                                                      : std::nullopt;
}

}  // namespace warpglass
