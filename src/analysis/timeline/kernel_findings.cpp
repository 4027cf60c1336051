// Joins the launches that have counters to the timeline's, by name and launch configuration.
#include <algorithm>
#include <set>

#include "analysis/kernel/explanations.hpp"
#include "analysis/kernel/hot_spots.hpp"
#include "analysis/kernel/rules.hpp"
#include "analysis/stats/statistics.hpp"
#include "analysis/timeline/fixes.hpp"
#include "analysis/timeline/kernel_kinds.hpp"
#include "analysis/timeline/rules.hpp"
#include "base/error.hpp"
#include "render/terminal.hpp"

namespace warpglass {
namespace {

constexpr size_t kTitleName = 44;
constexpr const char* kTensorRule = "tensor-cores-unused";

// One rule's findings about one kernel, over the configurations that were measured. A library's
// variants of a kernel count as one, and so do all its products, whose precision one setting
// decides.
struct Merged {
  RankedFinding ranked;
  std::vector<double> speedups;
  std::set<std::string> kernels;
  std::string label;  // Of the one with the largest gain.
  double largest_ns = -1;
  bool lacks_lines = false;  // The user's own kernel, with instructions and no line table.
  double total_ns = 0;
  int64_t saving_ns = 0;  // Without a timeline: over the launches that were seen.
};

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

class KernelFindings {
 public:
  KernelFindings(const Model& model, Analysis& analysis)
      : model_(model),
        timeline_(model.timeline),
        analysis_(analysis),
        uses_(timeline_.op_types.size()) {
    for (const Op& op : timeline_.ops) {
      if (analysis.window.contains(op.time.start_ns)) {
        Use& use = uses_[op.type];
        use = {use.total_ns + op.time.length(), use.launches + 1, &op};
      }
    }
  }

  void add_measured(const Report& report, const MeasuredKernel& kernel) {
    const std::vector<Index> types = types_of(kernel);
    if (has_timeline() && types.empty()) {
      return;
    }
    double total_ns = has_timeline() ? 0 : kernel.duration_ns.value_or(0) * kernel.launches;
    const KernelSource source = read_kernel_source(report, kernel);
    const KernelDiagnosis diagnosis = diagnose_kernel(kernel, source);
    const bool lacks_lines =
        !is_from_library(kernel.name) && !source.instructions.empty() && source.lines.empty();
    for (const Index type : types) {
      total_ns += static_cast<double>(uses_[type].total_ns);
      uses_[type].is_judged |= diagnosis.verdict.bound != "unknown";
    }
    summarize(kernel, diagnosis, total_ns);
    for (const auto& [finding, speedup] : diagnosis.findings) {
      add({.finding = finding,
           .assumes = "the speed-up that the counters suggest holds for every such launch",
           .measured_kernel_id = kernel.id},
          types, total_ns, speedup)
          .lacks_lines = lacks_lines;
    }
  }

  // NVIDIA's libraries say in a kernel's name that it multiplies in FP32 on the FMA pipe.
  void add_products_by_name() {
    // A shorter product is held up by its start or by memory, and gains little.
    constexpr int64_t kShortestProductNs = 20'000;
    constexpr double kTensorSpeedup = 4;
    const KernelExplanation words = *explain_kernel_term(kTensorRule);
    for (Index type = 0; type < count_of(uses_); ++type) {
      const Use& use = uses_[type];
      const OpFunction& function = timeline_.functions[timeline_.op_types[type].function];
      if (use.launches == 0 || use.is_judged || use.total_ns < kShortestProductNs * use.launches ||
          !is_from_library(function.name) || !has_word(function.name, "sgemm _ffma scudnn")) {
        continue;
      }
      add({.finding = {.rule = kTensorRule,
                       .subject = function.name,
                       .title = text("{} in {}", words.title, shorten(function.label, kTitleName)),
                       .detail = "By its name, it multiplies in FP32 on the FMA pipe.",
                       .advice = words.advice,
                       .evidence = {{"kernel_speedup", kTensorSpeedup, "x"}}},
           .assumes = "tensor cores are four times as fast for these shapes"},
          {type}, static_cast<double>(use.total_ns), kTensorSpeedup);
    }
  }

  void propose(Proposals& proposals) {
    for (const auto& [warning, kernels] : warned_) {
      const std::string others = kernels.size() > 1 ? text(" and {} more", kernels.size() - 1) : "";
      analysis_.caveats.insert(analysis_.caveats.begin(),
                               text("{}{}: {}", *kernels.begin(), others, warning));
      ++analysis_.spoiling_caveats;
    }
    for (auto& [key, all] : merged_) {
      Finding& finding = all.ranked.finding;
      finding.saving_ns = all.saving_ns > 0 ? std::optional(all.saving_ns) : std::nullopt;
      add_place(all);
      if (key.first.empty() && all.kernels.size() > 1) {
        finding.title = text("{} in {} products and convolutions",
                             explain_kernel_term(finding.rule)->title, all.kernels.size());
        finding.detail = text("They take {}. The largest is {}. {}", format_duration(all.total_ns),
                              shorten(all.label, 60), finding.detail);
      }
      Fix fix = [&model = model_, speedups = std::move(all.speedups)](Costs& costs) {
        speed_up_ops(model, speedups, costs);
      };
      proposals.push_back({std::move(all.ranked), has_timeline() ? std::move(fix) : nullptr, true});
    }
  }

 private:
  // Of one type of operation, in the analysed time.
  struct Use {
    int64_t total_ns = 0;
    int64_t launches = 0;
    const Op* example = nullptr;
    bool is_judged = false;
  };

  bool has_timeline() const { return !timeline_.ops.empty(); }

  // The types in use with the kernel's configuration or, if the timeline has none, with its name.
  std::vector<Index> types_of(const MeasuredKernel& kernel) const {
    std::vector<Index> named;
    std::vector<Index> alike;
    for (Index index = 0; index < count_of(timeline_.op_types); ++index) {
      const OpType& type = timeline_.op_types[index];
      if (timeline_.functions[type.function].name == kernel.name) {
        named.push_back(index);
        if (type.grid == kernel.grid && type.block == kernel.block) {
          alike.push_back(index);
        }
      }
    }
    std::vector<Index> types = alike.empty() ? named : alike;
    std::erase_if(types, [&](Index type) { return uses_[type].launches == 0; });
    return types;
  }

  void summarize(const MeasuredKernel& kernel, const KernelDiagnosis& diagnosis, double total_ns) {
    std::vector<KernelSummary>& kernels = analysis_.kernels;
    const auto found = std::ranges::find(kernels, kernel.name, &KernelSummary::name);
    KernelSummary& summary = found != kernels.end()
                                 ? *found
                                 : kernels.emplace_back(kernel.name, kernel.short_name,
                                                        std::string(kernel_kind(kernel.name)));
    if (!has_timeline()) {
      summary.launches += kernel.launches;
      summary.total_ns += static_cast<int64_t>(total_ns);
      analysis_.wall_ns += static_cast<int64_t>(total_ns);
    }
    if (double& heaviest = heaviest_ns_[kernel.name]; total_ns >= heaviest) {
      heaviest = total_ns;
      summary.measured_kernel_id = kernel.id;
      if (diagnosis.verdict.bound != "unknown" || summary.bound == "unknown") {
        summary.bound = diagnosis.verdict.bound;
        summary.outlook = diagnosis.outlook;
      }
    }
    for (const std::string& warning : diagnosis.warnings) {
      warned_[warning].insert(shorten(display_name(kernel), kTitleName));
    }
  }

  Merged& add(RankedFinding ranked, const std::vector<Index>& types, double total_ns,
              double speedup) {
    const std::string kernel = ranked.finding.subject;
    const std::string label =
        types.empty() ? kernel : timeline_.functions[timeline_.op_types[types[0]].function].label;
    const std::string& rule = ranked.finding.rule;
    Merged& all = merged_[{!is_from_library(kernel) ? kernel
                           : rule == kTensorRule    ? ""
                                                    : label,
                           rule}];
    all.kernels.insert(kernel);
    all.speedups.resize(timeline_.op_types.size(), 1);
    for (const Index type : types) {
      all.speedups[type] = speedup;
    }
    const double gain_ns = total_ns * (1 - 1 / speedup);
    all.total_ns += total_ns;
    all.saving_ns += static_cast<int64_t>(gain_ns);
    if (gain_ns > all.largest_ns) {
      all.largest_ns = gain_ns;
      all.ranked = std::move(ranked);
      all.label = label;
      if (!types.empty()) {
        all.ranked.moment = uses_[types[0]].example->time;
        all.ranked.event = {true, uses_[types[0]].example->id};
      }
    }
    return all;
  }

  // The kernel's own line or, where that is not the user's or not known, that of its launch.
  void add_place(Merged& all) const {
    Finding& finding = all.ranked.finding;
    if (finding.location) {
      finding.detail.insert(finding.detail.size() - 1, ", at " + short_location(*finding.location));
      return;
    }
    std::vector<Index> calls;
    for (const Op& op : timeline_.ops) {
      if (all.speedups[op.type] != 1 && op.call != kNone &&
          analysis_.window.contains(op.time.start_ns)) {
        calls.push_back(op.call);
      }
    }
    const Place place = calls.empty() ? Place() : place_of(model_, calls);
    finding.location = place.location;
    finding.detail += place.phrase().empty() ? "" : text(" Launched{}.", place.phrase());
    if (all.lacks_lines) {
      finding.detail += " Compile with -lineinfo to see the kernel's line.";
    }
  }

  const Model& model_;
  const Timeline& timeline_;
  Analysis& analysis_;
  std::vector<Use> uses_;
  std::map<std::pair<std::string, std::string>, Merged> merged_;
  std::map<std::string, double> heaviest_ns_;
  std::map<std::string, std::set<std::string>> warned_;  // The kernels of each warning.
};

}  // namespace

void propose_for_kernels(const Report& report, const Model& model, Analysis& analysis,
                         Proposals& proposals) {
  add_sampled_verdicts(report, analysis);
  KernelFindings findings(model, analysis);
  if (is_known(report.scalar("SELECT 1 FROM stored.kernel_metrics LIMIT 1"))) {
    for (const MeasuredKernel& kernel : read_measured_kernels(report)) {
      findings.add_measured(report, kernel);
    }
  }
  findings.add_products_by_name();
  findings.propose(proposals);
  std::ranges::stable_sort(analysis.kernels, std::greater(), &KernelSummary::total_ns);
}

}  // namespace warpglass
