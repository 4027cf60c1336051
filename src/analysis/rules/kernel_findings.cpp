// Joins the launches that have counters to the timeline's, and makes findings of them.
#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/kernel/explanations.hpp"
#include "analysis/kernel/hot_spots.hpp"
#include "analysis/kernel/makers.hpp"
#include "analysis/kernel/rules.hpp"
#include "analysis/predict/fixes.hpp"
#include "analysis/rules/work_proposal.hpp"
#include "analysis/summary/summaries.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "base/words.hpp"
#include "nvidia/kernel_classes.hpp"

namespace warpglass {
namespace {

constexpr const char* kTensorRule = "tensor-cores-unused";

struct Speedups {
  double low = 1;
  double likely = 1;
  double high = 1;
  bool changes_work = false;
  double most_with_others = 1;
};

// No edits get past the kernel's arithmetic, or past a new kernel, which has none of their faults.
double most_of_all_fixes(const MeasuredKernel& kernel, const KernelDiagnosis& diagnosis) {
  const auto rewrite = std::ranges::find(diagnosis.findings, true, &KernelFinding::is_rewrite);
  if (rewrite != diagnosis.findings.end()) {
    return rewrite->speedup;
  }
  return diagnosis.floor
             ? *kernel.duration_ns / std::max(kLaunchFloorNs, diagnosis.floor->compute_ns)
             : INFINITY;
}

// One rule's findings with one fix, over the configurations that were measured.
struct Merged {
  RankedFinding ranked;
  std::vector<Speedups> speedups;  // For each group of launches.
  std::set<std::string> kernels;
  std::string label;  // Of the one with the largest gain.
  double largest_ns = -1;
  bool lacks_lines = false;  // The user's own kernel, with instructions and no line table.
  double total_ns = 0;
  int64_t saving_ns = 0;  // Without a timeline: over the launches that were seen.
  SavingRange range;      // Likewise.
};

class KernelFindings {
 public:
  KernelFindings(const WorkRules& rules, Analysis& analysis)
      : model_(rules.input),
        work_(rules.work),
        timeline_(work_.timeline),
        analysis_(analysis),
        uses_(work_.measured.size()) {
    for (Index at = 0; at < count_of(timeline_.ops); ++at) {
      const Op& op = timeline_.ops[at];
      if (work_.measured_as[at] != kNone && analysis.steady.contains(op.time.start_ns)) {
        Use& use = uses_[work_.measured_as[at]];
        use = {use.total_ns + op.own_time().length(), use.launches + 1, &op, rules.taken[at]};
      }
    }
  }

  void add_measured(const Report& report, const MeasuredKernel& kernel, Index group) {
    if (has_timeline() && uses_[group].launches == 0) {
      return;
    }
    const double total_ns = has_timeline() ? static_cast<double>(uses_[group].total_ns)
                                           : kernel.duration_ns.value_or(0) * kernel.launches;
    const KernelSource source = read_kernel_source(report, kernel);
    const KernelDiagnosis diagnosis = diagnose_kernel(kernel, source);
    const bool lacks_lines =
        !is_from_library(kernel.name) && !source.instructions.empty() && source.lines.empty();
    summarize(kernel, diagnosis, total_ns);
    if (uses_[group].is_taken && is_generated(kernel.name)) {
      return;
    }
    for (const KernelFinding& found : diagnosis.findings) {
      add({.finding = found.finding,
           .assumes = text("the speed-up that the {} suggest holds for every such launch",
                           kernel.is_estimated() ? "estimates" : "counters"),
           .measured_kernel_id = kernel.id,
           .changes_results = found.changes_results},
          found.is_in_code, group, total_ns,
          {found.speedup_low, found.speedup, found.speedup_high, found.changes_work,
           most_of_all_fixes(kernel, diagnosis)})
          .lacks_lines = lacks_lines;
    }
  }

  // A kernel's verdict is that of the shapes which take most of its time.
  void give_verdicts() {
    for (KernelSummary& summary : analysis_.kernels) {
      std::vector<Shape>& shapes = shapes_[summary.name];
      if (shapes.empty()) {
        continue;
      }
      std::map<std::string, double> bounds_ns;
      double judged_ns = 0;
      for (const Shape& shape : shapes) {
        bounds_ns[shape.bound] += shape.bound != "unknown" ? shape.total_ns : 0;
        judged_ns += shape.bound != "unknown" ? shape.total_ns : 0;
      }
      const Shape main = std::ranges::max(shapes, {}, [&](const Shape& shape) {
        return std::pair(bounds_ns[shape.bound], shape.total_ns);
      });
      summary.measured_kernel_id = main.kernel_id;
      summary.time_spent = main.time_spent;
      const auto whole_ns = static_cast<double>(summary.total_ns);
      // Sampled metrics are counters too, and so win over an estimate.
      const bool may_replace =
          summary.bound == "unknown" || (main.bound != "unknown" && !main.is_estimated);
      if (may_replace && (main.bound == "unknown" || judged_ns >= kMostly * whole_ns)) {
        constexpr double kNearlyAll = 0.8;
        summary.bound = main.bound;
        summary.outlook = main.outlook;
        if (main.total_ns < kNearlyAll * whole_ns && !main.outlook.empty()) {
          summary.outlook += text(" That is for the shape which takes {} of its time.",
                                  format_share(main.total_ns, whole_ns));
        }
      }
    }
  }

  void propose(Proposals& proposals) {
    for (const auto& [warning, kernels] : warned_) {
      const std::string others = kernels.size() > 1 ? text(" and {} more", kernels.size() - 1) : "";
      analysis_.caveats.insert(analysis_.caveats.begin(),
                               text("{}{}: {}", *kernels.begin(), others, warning));
      ++analysis_.invalidating_warnings;
    }
    for (auto& [key, all] : merged_) {
      Finding& finding = all.ranked.finding;
      finding.saving_ns = all.saving_ns > 0 ? std::optional(all.saving_ns) : std::nullopt;
      add_place(all);
      all.ranked.range = finding.saving_ns ? std::optional(all.range) : std::nullopt;
      if (key.first.empty() && all.kernels.size() > 1) {
        finding.title = text("{} in {} products and convolutions",
                             explain_kernel_term(finding.rule)->title, all.kernels.size());
        finding.detail = text("They take {}. The largest is {}. {}", format_duration(all.total_ns),
                              all.label, finding.detail);
      } else if (all.kernels.size() > 1 && !is_from_library(finding.subject)) {
        finding.detail +=
            text(" The gain is for the {} kernels that share this line.", all.kernels.size());
      }
      Proposal& proposal = proposals.emplace_back(Proposal{all.ranked, nullptr, true});
      if (has_timeline()) {
        proposal.fix = speed_up(all, &Speedups::likely);
        proposal.at_best = speed_up(all, &Speedups::high);
        proposal.at_worst = speed_up(all, &Speedups::low);
      }
    }
  }

 private:
  struct Shape {
    int64_t kernel_id;
    double total_ns;
    std::string bound;
    std::string outlook;
    std::string time_spent;
    bool is_estimated;
  };

  // Of one group of launches, in the analysed time.
  struct Use {
    int64_t total_ns = 0;
    int64_t launches = 0;
    const Op* example = nullptr;
    bool is_taken = false;  // Another rule has its fix, at the level where that is made.
  };

  // Each fix is held to the floor already, but two edits of one kernel multiply.
  Fix speed_up(const Merged& all, double Speedups::* which) const {
    return [&model = model_, &work = work_, speedups = all.speedups, which](Costs& costs) {
      for (Index op = 0; op < count_of(work.measured_as); ++op) {
        if (work.measured_as[op] != kNone) {
          const Speedups& gain = speedups[work.measured_as[op]];
          const double alone_ns = work.duration_ns(op) / gain.*which;
          const double floor_ns = work.may_beat_floor[op] ? 0 : work.floors_ns[op];
          const double held_ns =
              gain.changes_work
                  ? alone_ns
                  : std::max(floor_ns,
                             std::min(alone_ns, work.duration_ns(op) / gain.most_with_others));
          float& duration_ns = costs.ops[op].duration_ns;
          const float least_ns = std::min(duration_ns, static_cast<float>(held_ns));
          speed_up_op(model, op, gain.*which, costs);
          duration_ns = std::max(duration_ns, least_ns);
        }
      }
    };
  }

  bool has_timeline() const { return !timeline_.ops.empty(); }

  const OpFunction& function_of(const Use& use) const {
    return timeline_.functions[timeline_.type_of(*use.example).function];
  }

  void summarize(const MeasuredKernel& kernel, const KernelDiagnosis& diagnosis, double total_ns) {
    std::vector<KernelSummary>& kernels = analysis_.kernels;
    const auto found = std::ranges::find(kernels, kernel.name, &KernelSummary::name);
    KernelSummary& summary = found != kernels.end()
                                 ? *found
                                 : kernels.emplace_back(kernel.name, kernel.short_name,
                                                        std::string(kernel_class(kernel.name)));
    if (!has_timeline()) {
      summary.launches += kernel.launches;
      summary.total_ns += static_cast<int64_t>(total_ns);
      analysis_.wall_ns += static_cast<int64_t>(total_ns);
    }
    shapes_[kernel.name].push_back({kernel.id, total_ns, diagnosis.verdict.bound, diagnosis.outlook,
                                    diagnosis.time_spent, kernel.is_estimated()});
    const bool lacks_repeats = std::ranges::any_of(kernel.metrics, [](const auto& metric) {
      return metric.second.caveat == kFewRepeatsCaveat;
    });
    summary.settled_ns +=
        lacks_repeats || kernel.is_estimated() ? 0 : static_cast<int64_t>(total_ns);
    for (const std::string& warning : diagnosis.warnings) {
      // Beside a timeline, the first gets a note of its own, and the second changes no finding.
      if (!has_timeline() || (warning.find(kFewRepeatsCaveat) == std::string::npos &&
                              warning.find(kUncountedCaveat) == std::string::npos)) {
        warned_[warning].insert(display_name(kernel));
      }
    }
  }

  // One fix serves all kernels that hold a faulty line, as a template's instances do, a library's
  // variants of a kernel, and all its products, whose precision one setting decides.
  std::string where_fixed(const Finding& finding, bool is_in_code, const std::string& label) {
    if (is_from_library(finding.subject)) {
      return finding.rule == kTensorRule ? "" : label;
    }
    if (!is_in_code || !finding.location) {
      return finding.subject;
    }
    const std::tuple line(finding.rule, finding.location->file, finding.location->line);
    return first_kernels_.try_emplace(line, finding.subject).first->second;
  }

  Merged& add(RankedFinding ranked, bool is_in_code, Index group, double total_ns,
              const Speedups& speedups) {
    const std::string kernel = ranked.finding.subject;
    const Op* example = uses_[group].example;
    const std::string label = example == nullptr ? kernel : function_of(uses_[group]).label;
    Merged& all = merged_[{where_fixed(ranked.finding, is_in_code, label), ranked.finding.rule}];
    all.kernels.insert(kernel);
    all.speedups.resize(uses_.size());
    all.speedups[group] = speedups;
    const auto gain_with = [&](double speedup) { return total_ns * (1 - 1 / speedup); };
    const double gain_ns = gain_with(speedups.likely);
    all.range.least_ns += static_cast<int64_t>(gain_with(speedups.low));
    all.range.most_ns += static_cast<int64_t>(gain_with(speedups.high));
    all.total_ns += total_ns;
    all.saving_ns += static_cast<int64_t>(gain_ns);
    if (gain_ns > all.largest_ns) {
      all.largest_ns = gain_ns;
      all.ranked = std::move(ranked);
      all.label = label;
      if (example != nullptr) {
        all.ranked.moment = example->time;
        all.ranked.event = {true, example->id};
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
    for (Index at = 0; at < count_of(timeline_.ops); ++at) {
      const Op& op = timeline_.ops[at];
      const Index group = work_.measured_as[at];
      if (group != kNone && all.speedups[group].likely != 1 && op.call != kNone &&
          analysis_.steady.contains(op.time.start_ns)) {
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
  const GpuWork& work_;
  const Timeline& timeline_;
  Analysis& analysis_;
  std::vector<Use> uses_;  // By measured kernel, whose launches are a group.
  std::map<std::pair<std::string, std::string>, Merged> merged_;
  std::map<std::tuple<std::string, std::string, int64_t>, std::string> first_kernels_;
  std::map<std::string, std::vector<Shape>> shapes_;
  std::map<std::string, std::set<std::string>> warned_;  // The kernels of each warning.
};

}  // namespace

void propose_for_kernels(const Report& report, const WorkRules& rules, Analysis& analysis,
                         Proposals& proposals) {
  const std::vector<MeasuredKernel>& measured = rules.work.measured;
  KernelFindings findings(rules, analysis);
  for (Index index = 0; index < count_of(measured); ++index) {
    findings.add_measured(report, measured[index], index);
  }
  findings.give_verdicts();
  findings.propose(proposals);
  std::ranges::stable_sort(analysis.kernels, std::greater(), &KernelSummary::total_ns);
}

}  // namespace warpglass
