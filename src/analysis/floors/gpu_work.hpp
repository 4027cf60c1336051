// What the GPU operations of the steady state have to do, and the least time that each needs.
#pragma once

#include "analysis/floors/known_operator.hpp"
#include "analysis/floors/rates.hpp"
#include "analysis/kernel/launch_floor.hpp"
#include "analysis/operators/step_account.hpp"
#include "report/kernels/measured_kernel.hpp"

namespace warpglass {

// One call of an operator in one stream, or one operation that no operator issued.
struct Task {
  enum class Phase : uint8_t { kOther, kBackward, kOptimizer };

  Index first = 0;  // Into GpuWork::ops.
  Index count = 0;
  Index known = 0;  // Into GpuWork::operators.
  int32_t origin = 0;
  Phase phase = Phase::kOther;
  bool follows_last = false;  // The task before it is in the same stream and the same step.
};

struct GpuWork {
  static constexpr float kUnknownFloor = -1;

  const Timeline& timeline;
  std::vector<PeakRates> rates;              // Attainable, by device.
  std::vector<PeakRates> relative_rates;     // Likewise; see rates.hpp.
  std::vector<std::string_view> classes;     // By function.
  std::vector<KnownOperator> operators{{}};  // Nothing is known of the first.
  CodeOrigins origins;
  std::vector<Index> ops;  // By stream, then by time.
  std::vector<Task> tasks;
  std::optional<ModelWork> model;  // Of the whole steady state.

  std::vector<MeasuredKernel> measured;
  std::vector<std::optional<LaunchFloor>> measured_floors;
  // These are by operation.
  std::vector<Index> measured_as;    // Into `measured`, or kNone.
  std::vector<float> shares;         // Of its operator's work.
  std::vector<float> floors_ns;      // No more than it took.
  std::vector<bool> may_beat_floor;  // See LaunchFloor::is_sure.

  std::span<const Index> ops_of(const Task& task) const {
    return std::span(ops).subspan(task.first, task.count);
  }
  const KnownOperator& operator_of(const Task& task) const { return operators[task.known]; }
  const PeakRates& rates_of(Index op) const { return rates[timeline.device_of(timeline.ops[op])]; }
  const PeakRates& rates_of(const Task& task) const { return rates_of(ops[task.first]); }
  const PeakRates& relative_rates_of(Index op) const {
    return relative_rates[timeline.device_of(timeline.ops[op])];
  }
  Index function_of(Index op) const { return timeline.type_of(timeline.ops[op]).function; }
  const std::string& name_of(Index op) const { return timeline.functions[function_of(op)].name; }
  double duration_ns(Index op) const {
    return static_cast<double>(timeline.ops[op].own_time().length());
  }
  double duration_ns(std::span<const Index> some) const;
  // The share of a task's operator's work that it does.
  double share_of(const Task& task) const;
  // By its name, it is a matmul, a convolution or attention.
  bool multiplies(Index op) const;
  // Of a batch norm: it does not just apply stored statistics, and so reads its input twice.
  bool takes_statistics(const Task& task) const;
  // That of the launch which was measured in its stead.
  std::optional<LaunchFloor> measured_floor(Index op) const {
    return measured_as[op] == kNone ? std::nullopt : measured_floors[measured_as[op]];
  }
  // Unknown work counts with the time that it took.
  double least_ns(Index op) const { return floors_ns[op] < 0 ? duration_ns(op) : floors_ns[op]; }
  // For each function, whether its name passes.
  std::vector<bool> functions_where(bool (*test)(std::string_view name)) const;
};

GpuWork read_gpu_work(const Database& report, const Timeline& timeline, const Analysis& analysis);

}  // namespace warpglass
