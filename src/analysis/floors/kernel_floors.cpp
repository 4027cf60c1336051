#include "analysis/floors/kernel_floors.hpp"

#include <cmath>
#include <map>

#include "analysis/operators/work_shares.hpp"
#include "analysis/predict/fixes.hpp"
#include "report/operators/work.hpp"

namespace warpglass {
namespace {

// A kernel has a floor if this much of its time is in launches that have one.
constexpr double kKnownShare = 0.8;

struct FloorSum {
  double all_ns = 0;
  double known_ns = 0;
  double floor_ns = 0;

  void add(double took_ns, std::optional<double> least_ns) {
    all_ns += took_ns;
    known_ns += least_ns ? took_ns : 0;
    floor_ns += least_ns.value_or(took_ns);
  }
};

std::optional<double> copy_floor_ns(const GpuWork& work, Index op, double link_rate) {
  const Op& copy = work.timeline.ops[op];
  const OpType& type = work.timeline.type_of(copy);
  const double rate = type.crosses_host() || type.kind == OpType::kMigration ? link_rate
                      : type.kind == OpType::kDeviceCopy ? work.rates_of(op).memory / 2
                      : type.kind == OpType::kMemset     ? work.rates_of(op).memory
                                                         : 0;
  return rate > 0 ? std::optional(time_at(static_cast<double>(copy.bytes), rate)) : std::nullopt;
}

}  // namespace

std::optional<double> operator_floor_ns(const KnownOperator& known, std::string_view dtype,
                                        const PeakRates& rates) {
  const bool multiplies = is_product_family(known.family);
  const double flop_rate = multiplies ? rates.for_matmul(dtype) : rates.for_vector(dtype);
  if (multiplies ? !(known.flops > 0 && flop_rate > 0) : !(known.bytes && rates.memory > 0)) {
    return std::nullopt;
  }
  return std::max(time_at(known.flops.value_or(0), flop_rate),
                  time_at(known.bytes.value_or(0), rates.memory));
}

std::string_view running_dtype(const GpuWork& work, const Task& task, Index op,
                               bool is_named_tf32) {
  const KnownOperator& known = work.operator_of(task);
  if (known.math_dtype != "float32" || !is_product_family(known.family)) {
    return known.math_dtype;
  }
  const double rate = 1e9 * known.flops.value_or(0) * work.shares[op] / work.duration_ns(op);
  const PeakRates& rates = work.rates_of(op);
  return is_named_tf32 || outruns_float32(work.name_of(op), rate * kAttainedComputeShare, rates)
             ? "tf32"
             : "float32";
}

void find_kernel_floors(GpuWork& work) {
  const Timeline& timeline = work.timeline;
  const std::vector<bool> is_tf32 = work.functions_where(shows_tf32);
  // A floor has to hold on the best host, which loses only the packets' headers.
  constexpr double kBestHost = 1.08;
  const double link_rate = pinned_bytes_per_second(timeline, kBestHost);
  const auto kernel_floor_ns = [&](const Task& task, Index op) -> std::optional<double> {
    const std::string_view dtype = running_dtype(work, task, op, is_tf32[work.function_of(op)]);
    if (const auto whole_ns = operator_floor_ns(work.operator_of(task), dtype, work.rates_of(op))) {
      // Attention's FLOPs are counted with no mask. One that outruns them skips the causal half.
      const double ns = *whole_ns * work.shares[op];
      const bool is_causal =
          work.operator_of(task).family == "attention" && ns > work.duration_ns(op);
      return std::max(kLaunchFloorNs, is_causal ? ns / 2 : ns);
    }
    const auto floor = work.measured_floor(op);
    work.may_beat_floor[op] = floor && !floor->is_sure;
    return floor ? std::optional(floor->ns) : std::nullopt;
  };
  work.floors_ns.assign(timeline.ops.size(), GpuWork::kUnknownFloor);
  work.may_beat_floor.assign(timeline.ops.size(), false);
  for (const Task& task : work.tasks) {
    for (const Index op : work.ops_of(task)) {
      const bool is_kernel = timeline.type_of(timeline.ops[op]).kind == OpType::kKernel;
      if (const auto ns =
              is_kernel ? kernel_floor_ns(task, op) : copy_floor_ns(work, op, link_rate)) {
        work.floors_ns[op] = static_cast<float>(std::min(*ns, work.duration_ns(op)));
      }
    }
  }
}

void sum_kernel_floors(const GpuWork& work, Analysis& analysis) {
  std::vector<FloorSum> functions(work.timeline.functions.size());
  for (const Index op : work.ops) {
    functions[work.function_of(op)].add(
        work.duration_ns(op),
        work.floors_ns[op] < 0 ? std::nullopt : std::optional<double>(work.floors_ns[op]));
  }
  std::map<std::string_view, FloorSum> by_name;
  for (size_t function = 0; function < functions.size(); ++function) {
    by_name[work.timeline.functions[function].name] = functions[function];
  }
  for (size_t at = 0; work.timeline.ops.empty() && at < work.measured.size(); ++at) {
    const MeasuredKernel& kernel = work.measured[at];
    const auto& floor = work.measured_floors[at];
    by_name[kernel.name].add(kernel.duration_ns.value_or(0) * kernel.launches,
                             floor ? std::optional(floor->ns * kernel.launches) : std::nullopt);
  }
  for (KernelSummary& kernel : analysis.kernels) {
    const FloorSum& sum = by_name[kernel.name];
    if (sum.all_ns > 0 && sum.known_ns >= kKnownShare * sum.all_ns) {
      kernel.floor_ns = std::llround(sum.floor_ns / sum.all_ns * kernel.total_ns);
    }
  }
}

}  // namespace warpglass
