#include "analysis/floors/step_floor.hpp"

#include <cmath>
#include <map>

#include "analysis/kernel/launch_floor.hpp"
#include "analysis/rules/work_proposal.hpp"
#include "base/projections.hpp"
#include "report/kernels/display_name.hpp"

namespace warpglass {
namespace {

constexpr size_t kUnexplainedKernels = 3;
// Of the steady state.
constexpr double kLeastExcess = 0.02;

// Work that takes turns on one part of a GPU. The parts work side by side.
enum Lane : uint8_t { kCompute, kUpload, kDownload, kNetwork, kLaneCount };

Lane lane_of(const OpType& type) {
  return type.kind == OpType::kUpload || type.kind == OpType::kMigration ? kUpload
         : type.kind == OpType::kDownload                                ? kDownload
         : type.kind == OpType::kCommunication                           ? kNetwork
                                                                         : kCompute;
}

struct LaneSum {
  int64_t busy_ns = 0;
  int64_t until_ns = INT64_MIN;
  double all_ns = 0;
  double least_ns = 0;
  double unknown_ns = 0;

  // Streams that overlap now are taken to overlap as much at the floor.
  double unstacked(double ns) const { return all_ns > 0 ? ns * busy_ns / all_ns : 0; }
  double floor_ns() const { return unstacked(least_ns); }
};

struct Sums {
  LaneSum longest;
  Index device = 0;
  double one_stream_ns = 0;  // No overlap of streams gets below this.
};

Sums sum_lanes(const GpuWork& work, const IntervalSet& steady, const Costs& at_best) {
  const Timeline& timeline = work.timeline;
  std::vector<LaneSum> lanes(kLaneCount * timeline.devices.size());
  std::vector<double> streams_ns(timeline.streams.size());
  for (Index index = 0; index < count_of(timeline.ops); ++index) {
    const Op& op = timeline.ops[index];
    const int64_t steady_ns = steady.length_within(op.own_time());
    if (steady_ns == 0) {
      continue;
    }
    const Lane kind = lane_of(timeline.type_of(op));
    LaneSum& lane = lanes[kLaneCount * timeline.device_of(op) + kind];
    const double least_ns = std::min<double>(work.least_ns(index), at_best.ops[index].duration_ns) *
                            steady_ns / op.own_time().length();
    lane.busy_ns += op.time.start_ns >= lane.until_ns ? steady_ns
                    : op.own_time().end_ns > lane.until_ns
                        ? steady.length_within({lane.until_ns, op.own_time().end_ns})
                        : 0;
    lane.until_ns = std::max(lane.until_ns, op.own_time().end_ns);
    lane.all_ns += static_cast<double>(steady_ns);
    lane.least_ns += least_ns;
    lane.unknown_ns += work.floors_ns[index] < 0 ? least_ns : 0;
    streams_ns[op.stream] += kind == kCompute ? least_ns : 0;
  }
  const auto longest = std::ranges::max_element(lanes, {}, &LaneSum::floor_ns);
  return {*longest, static_cast<Index>((longest - lanes.begin()) / kLaneCount),
          std::ranges::max(streams_ns)};
}

void hold_savings(int64_t most_ns, Analysis& analysis) {
  for (RankedFinding& ranked : analysis.findings) {
    if (!ranked.range) {
      continue;
    }
    const auto left = [&](int64_t ns) { return static_cast<double>(analysis.base_ns() - ns); };
    const int64_t simulated_ns = *ranked.finding.saving_ns;
    const int64_t saving_ns = std::min(simulated_ns, most_ns);
    const Doubt doubt = doubt_of_cases(left(simulated_ns), left(ranked.range->most_ns),
                                       left(ranked.range->least_ns));
    ranked.range =
        savings_of(range_within({left(most_ns), left(saving_ns), left(0)}, {doubt}), saving_ns);
    ranked.predicted_ns = ranked.predicted_ns.value_or(0) + simulated_ns - saving_ns;
    ranked.finding.saving_ns = saving_ns;
  }
  if (analysis.combined_saving_ns > most_ns) {
    analysis.combined_saving_ns = most_ns;
  }
}

// With findings a kernel has no outlook, and its stalls and lines are what is left to say.
std::string remark_on(const KernelSummary& kernel) {
  return kernel.outlook.empty() ? kernel.time_spent : kernel.outlook;
}

bool is_worth_naming(double excess_ns, const Analysis& analysis) {
  return analysis.floor->unexplained_kernels.size() < kUnexplainedKernels &&
         excess_ns >= kLeastExcess * analysis.base_ns();
}

// For each operation of the device, what no fix accounts for. What a fix leaves above the floor is
// the doubt in its own estimate, unless even its best case stays far above.
std::vector<float> find_excess(const GpuWork& work, Index device, const ChosenFixes& fixes,
                               Predictor& predictor) {
  std::vector<float> excess_ns =
      vector_of(predictor.costs_with(fixes.likely).ops, &Costs::OfOp::duration_ns);
  const Costs& at_best = predictor.costs_with(fixes.at_best);
  for (Index op = 0; op < count_of(excess_ns); ++op) {
    const auto least_ns = static_cast<float>(work.least_ns(op));
    const bool is_explained = excess_ns[op] < static_cast<float>(work.duration_ns(op)) &&
                              at_best.ops[op].duration_ns <= kNearFloor * least_ns;
    const bool counts = !is_explained && work.timeline.device_of(work.timeline.ops[op]) == device;
    excess_ns[op] = counts ? std::max(0.0F, excess_ns[op] - least_ns) : 0;
  }
  return excess_ns;
}

// Fills in the kernels, and returns the excess of all operations.
double find_unexplained(const GpuWork& work, const Model& model,
                        const std::vector<float>& ops_excess_ns, Analysis& analysis) {
  std::map<std::string_view, std::pair<double, std::vector<Index>>> by_label;
  for (const Index op : work.ops) {
    if (ops_excess_ns[op] > 0) {
      auto& [sum_ns, ops] = by_label[work.timeline.functions[work.function_of(op)].label];
      sum_ns += ops_excess_ns[op];
      ops.push_back(op);
    }
  }
  auto largest = vector_of(by_label, [](const auto& entry) { return &entry; });
  std::ranges::stable_sort(largest, std::greater(),
                           [](auto* entry) { return entry->second.first; });
  std::vector<UnexplainedTime>& kernels = analysis.floor->unexplained_kernels;
  for (const auto* entry : largest) {
    const auto& [excess_ns, ops] = entry->second;
    if (!is_worth_naming(excess_ns, analysis)) {
      break;
    }
    const auto summary =
        std::ranges::find(analysis.kernels, work.name_of(ops[0]), &KernelSummary::name);
    Place place = place_of_work(work, model, ops);
    // The host function that launches a kernel has its name.
    place.function = place.function == entry->first ? "" : place.function;
    kernels.push_back({std::string(entry->first), place.phrase(),
                       summary == analysis.kernels.end() ? "" : remark_on(*summary),
                       std::llround(excess_ns)});
  }
  return sum_of(largest, [](auto* entry) { return entry->second.first; });
}

// A report of counters alone has only its kernels' time.
void find_floor_of_counters(Analysis& analysis) {
  if (std::ranges::none_of(analysis.kernels, [](auto& kernel) { return kernel.floor_ns > 0; })) {
    return;
  }
  Floor& floor = analysis.floor.emplace();
  std::vector<std::pair<int64_t, const KernelSummary*>> excess;
  for (const KernelSummary& kernel : analysis.kernels) {
    int64_t likely_ns = kernel.total_ns;
    int64_t best_ns = kernel.total_ns;
    for (const RankedFinding& ranked : analysis.findings) {
      if (ranked.finding.subject == kernel.name && ranked.range) {
        likely_ns = std::min(likely_ns, kernel.total_ns - ranked.finding.saving_ns.value_or(0));
        best_ns = std::min(best_ns, kernel.total_ns - ranked.range->most_ns);
      }
    }
    // A library's variants of a kernel share one finding, whose saving may exceed this one's time.
    const int64_t least_ns =
        std::min(kernel.floor_ns.value_or(kernel.total_ns), best_ns > 0 ? best_ns : INT64_MAX);
    floor.floor_ns += least_ns;
    floor.unknown_ns += kernel.floor_ns ? 0 : least_ns;
    if (best_ns > kNearFloor * least_ns) {
      excess.emplace_back(likely_ns - least_ns, &kernel);
    }
  }
  floor.busy_above_ns = std::max<int64_t>(0, analysis.base_ns() - floor.floor_ns);
  const auto excess_ns = [](const auto& each) { return each.first; };
  if (sum_of(excess, excess_ns) <= (kNearFloor - 1) * floor.floor_ns) {
    return;
  }
  floor.unexplained_ns = sum_of(excess, excess_ns);
  std::ranges::stable_sort(excess, std::greater(), excess_ns);
  for (const auto& [ns, kernel] : excess) {
    if (is_worth_naming(static_cast<double>(ns), analysis)) {
      floor.unexplained_kernels.push_back(
          {display_name(kernel->name, kernel->short_name), "", remark_on(*kernel), ns});
    }
  }
}

}  // namespace

void find_step_floor(const GpuWork& work, const Model& model, const ChosenFixes& fixes,
                     Predictor& predictor, Analysis& analysis) {
  if (analysis.devices.empty()) {
    find_floor_of_counters(analysis);
    return;
  }
  const int64_t steady_ns = analysis.steady_unprofiled_ns;
  if (work.ops.empty() || steady_ns <= 0 || analysis.steady_devices.empty()) {
    return;
  }
  const Sums sums = sum_lanes(work, analysis.steady, predictor.costs_with(fixes.at_best));
  // A fix may let streams overlap more than they did, which only its simulation shows.
  const double fixed_ns = static_cast<double>(steady_ns - analysis.combined_saving_ns.value_or(0));
  const double least_ns = std::min(sums.longest.floor_ns(), std::max(fixed_ns, sums.one_stream_ns));
  const int64_t floor_ns = std::clamp<int64_t>(std::llround(least_ns), 1, steady_ns);
  const TimeSplit& split =
      analysis.steady_devices[std::min(sums.device, count_of(analysis.steady_devices) - 1)];
  const int64_t busy_ns = std::clamp(split.busy_ns(), floor_ns, steady_ns);
  Floor& floor = analysis.floor.emplace(Floor{
      floor_ns, busy_ns - floor_ns, steady_ns - busy_ns,
      std::min<int64_t>(floor_ns, std::llround(sums.longest.unstacked(sums.longest.unknown_ns)))});
  floor.mfu = work.model ? work.model->mfu(static_cast<double>(steady_ns)) : std::nullopt;
  hold_savings(steady_ns - floor_ns, analysis);

  // A server that waits for requests has no fault.
  const int64_t left_ns = steady_ns - analysis.combined_saving_ns.value_or(0) -
                          sum_of(analysis.suggestions, &Prediction::saving_ns) -
                          split.idle_by_cause[static_cast<size_t>(Cause::kRequests)];
  const Costs& fixed = predictor.costs_with(fixes.likely);
  double explained_ns = 0;
  double fixed_busy_ns = 0;
  for (const Index op : work.ops) {
    if (work.timeline.device_of(work.timeline.ops[op]) == sums.device) {
      const double duration_ns = fixed.ops[op].duration_ns;
      explained_ns += work.duration_ns(op) - duration_ns;
      fixed_busy_ns += duration_ns;
    }
  }
  if (static_cast<double>(left_ns) <= kNearFloor * floor_ns) {
    return;
  }
  const double unstacked = busy_ns / std::max(1.0, fixed_busy_ns + explained_ns);
  const double idle_ns = std::max(0.0, left_ns - unstacked * fixed_busy_ns);
  const double excess_ns =
      find_unexplained(work, model, find_excess(work, sums.device, fixes, predictor), analysis);
  const int64_t unexplained_ns =
      std::min<int64_t>(left_ns - floor_ns, std::llround(idle_ns + unstacked * excess_ns));
  if (analysis.findings.empty() || unexplained_ns > (1 - 1 / kNearFloor) * left_ns) {
    floor.unexplained_ns = analysis.findings.empty() ? left_ns - floor_ns : unexplained_ns;
    floor.unexplained_idle_ns = std::min<int64_t>(floor.unexplained_ns, std::llround(idle_ns));
    // Operations that run side by side share the time that they add.
    const double busy_left_ns = floor.unexplained_ns - floor.unexplained_idle_ns;
    for (UnexplainedTime& kernel : floor.unexplained_kernels) {
      kernel.excess_ns = static_cast<int64_t>(
          kernel.excess_ns * std::min(1.0, busy_left_ns / std::max(1.0, excess_ns)));
    }
    std::erase_if(floor.unexplained_kernels,
                  [](const UnexplainedTime& kernel) { return kernel.excess_ns == 0; });
  } else {
    floor.unexplained_kernels.clear();
  }
}

}  // namespace warpglass
