// Joins the launches that have counters to the timeline's, by name and launch configuration.
#include <algorithm>

#include "analysis/kernel/rules.hpp"
#include "analysis/stats/statistics.hpp"
#include "analysis/timeline/fixes.hpp"
#include "analysis/timeline/kernel_kinds.hpp"
#include "analysis/timeline/rules.hpp"
#include "base/error.hpp"

namespace warpglass {
namespace {

// One rule's findings about one kernel, over the configurations that were measured.
struct Merged {
  RankedFinding ranked;
  std::vector<double> speedups;
  double largest_ns = -1;
  int64_t saving_ns = 0;  // Without a timeline: over the launches that were seen.
};

// The types with the kernel's configuration or, if the timeline has none, with its name.
std::vector<Index> types_of(const Timeline& timeline, const MeasuredKernel& kernel) {
  std::vector<Index> named;
  std::vector<Index> alike;
  for (Index index = 0; index < count_of(timeline.op_types); ++index) {
    const OpType& type = timeline.op_types[index];
    if (timeline.functions[type.function].name == kernel.name) {
      named.push_back(index);
      if (type.grid == kernel.grid && type.block == kernel.block) {
        alike.push_back(index);
      }
    }
  }
  return alike.empty() ? named : alike;
}

KernelSummary& summary_of(const MeasuredKernel& kernel, Analysis& analysis) {
  const auto found = std::ranges::find(analysis.kernels, kernel.name, &KernelSummary::name);
  return found != analysis.kernels.end()
             ? *found
             : analysis.kernels.emplace_back(kernel.name, kernel.short_name,
                                             std::string(kernel_kind(kernel.name)));
}

// Sampled GPU metrics give long kernels a verdict with no second run.
void add_sampled_verdicts(const Report& report, Analysis& analysis) {
  if (!is_known(report.scalar(
          "SELECT 1 FROM stored.gpu_samples WHERE metric = 'sm_issue_percent' LIMIT 1"))) {
    return;
  }
  const Table verdicts =
      compute_statistic(report, choose_statistic("gpu_metric_sum", known_statistics()));
  for (const Row& row : verdicts.rows) {
    const auto kernel =
        std::ranges::find(analysis.kernels, as_text(row.back()), &KernelSummary::name);
    if (as_text(row[0]) == "kernel" && is_known(row[1]) && kernel != analysis.kernels.end()) {
      kernel->bound = as_text(row[1]);
      kernel->outlook = text("By sampled metrics its bound is {}, and its busiest unit {}.",
                             kernel->bound, as_text(row[2]));
    }
  }
}

}  // namespace

void propose_for_kernels(const Report& report, const Model& model, Analysis& analysis,
                         Proposals& proposals) {
  add_sampled_verdicts(report, analysis);
  if (!is_known(report.scalar("SELECT 1 FROM stored.kernel_metrics LIMIT 1"))) {
    return;
  }
  const Timeline& timeline = model.timeline;
  const bool has_timeline = !timeline.ops.empty();
  std::vector<int64_t> type_ns(timeline.op_types.size());
  std::vector<const Op*> examples(timeline.op_types.size());
  for (const Op& op : timeline.ops) {
    if (analysis.window.contains(op.time.start_ns)) {
      type_ns[op.type] += op.time.length();
      examples[op.type] = &op;
    }
  }
  std::map<std::pair<std::string, std::string>, Merged> merged;
  std::map<std::string, double> heaviest_ns;
  for (const MeasuredKernel& kernel : read_measured_kernels(report)) {
    std::vector<Index> types = types_of(timeline, kernel);
    std::erase_if(types, [&](Index type) { return examples[type] == nullptr; });
    if (has_timeline && types.empty()) {
      continue;
    }
    double total_ns = has_timeline ? 0 : kernel.duration_ns.value_or(0) * kernel.launches;
    for (const Index type : types) {
      total_ns += static_cast<double>(type_ns[type]);
    }
    const KernelDiagnosis diagnosis = diagnose_kernel(kernel, read_kernel_source(report, kernel));
    KernelSummary& summary = summary_of(kernel, analysis);
    if (!has_timeline) {
      summary.launches += kernel.launches;
      summary.total_ns += static_cast<int64_t>(total_ns);
      analysis.wall_ns += static_cast<int64_t>(total_ns);
    }
    if (double& heaviest = heaviest_ns[kernel.name]; total_ns >= heaviest) {
      heaviest = total_ns;
      summary.bound = diagnosis.verdict.bound;
      summary.outlook = diagnosis.outlook;
      summary.measured_kernel_id = kernel.id;
    }
    for (const std::string& warning : diagnosis.warnings) {
      if (std::ranges::count(analysis.caveats, warning) == 0) {
        analysis.caveats.insert(analysis.caveats.begin(), warning);
        ++analysis.spoiling_caveats;
      }
    }
    for (const auto& [finding, speedup] : diagnosis.findings) {
      Merged& all = merged[{kernel.name, finding.rule}];
      all.speedups.resize(timeline.op_types.size(), 1);
      for (const Index type : types) {
        all.speedups[type] = speedup;
      }
      const double gain_ns = total_ns * (1 - 1 / speedup);
      all.saving_ns += static_cast<int64_t>(gain_ns);
      if (gain_ns > all.largest_ns) {
        all.largest_ns = gain_ns;
        all.ranked = {.finding = finding, .measured_kernel_id = kernel.id};
        all.ranked.finding.evidence.push_back({"estimated speed-up", speedup, "x"});
        if (has_timeline) {
          all.ranked.moment = examples[types[0]]->time;
          all.ranked.event = {true, examples[types[0]]->id};
        }
      }
    }
  }
  for (auto& [key, all] : merged) {
    all.ranked.assumes = "the speed-up that the counters suggest holds for every such launch";
    all.ranked.finding.saving_ns = all.saving_ns > 0 ? std::optional(all.saving_ns) : std::nullopt;
    Fix fix = [&model, speedups = std::move(all.speedups)](Costs& costs) {
      speed_up_ops(model, speedups, costs);
    };
    proposals.push_back({std::move(all.ranked), has_timeline ? std::move(fix) : nullptr, true});
  }
  std::ranges::stable_sort(analysis.kernels, std::greater(), &KernelSummary::total_ns);
}

}  // namespace warpglass
