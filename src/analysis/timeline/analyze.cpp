#include "analysis/timeline/analyze.hpp"

#include <algorithm>
#include <future>

#include "analysis/kernel/rules.hpp"
#include "analysis/timeline/critical_path.hpp"
#include "analysis/timeline/profiler_cost.hpp"
#include "analysis/timeline/replay.hpp"
#include "analysis/timeline/rules.hpp"
#include "analysis/timeline/steps.hpp"
#include "analysis/timeline/summaries.hpp"
#include "analysis/timeline/what_if.hpp"
#include "base/error.hpp"

namespace warpglass {
namespace {

// A healthy program gets no findings, so a fix must save this share of the steady state, and more
// than two runs of a tiny program differ by.
constexpr double kLeastSaving = 0.05;
constexpr int64_t kLeastSavingNs = 100'000;
// A fault that counters prove is surer than one that a replay suggests, and needs less.
constexpr double kLeastKernelSaving = 0.02;
// A lead rests on a rule of thumb, and needs more.
constexpr double kLeastLeadSaving = 0.08;

class Predictor {
 public:
  Predictor(const Model& model, Analysis& analysis)
      : model_(model), replayer_(model.timeline, model.graph), unprofiled_(model.graph.measured) {
    analysis.replayed_ns = replayer_.replay(unprofiled_);
    remove_profiler_cost(model, unprofiled_);
    analysis.unprofiled_ns = replayer_.replay(unprofiled_);
    analysis.steady_unprofiled_ns = std::min(analysis.unprofiled_ns, steady_length());
  }

  // The analysed time with these fixes made and no profiler.
  int64_t predict(std::span<const Fix> fixes) {
    changed_ = unprofiled_;
    for (const Fix& fix : fixes) {
      fix(changed_);
    }
    for (const Index call : model_.final_waits) {
      changed_.calls[call].skips_waits = false;
    }
    return replayer_.replay(changed_);
  }

  // Whether the fix would save `least_ns` even if the profiler cost as much as it can have.
  bool surely_saves(const Fix& fix, double saving_ns, double least_ns, double steady_ns) {
    if (std::ranges::none_of(model_.timeline.processes, &HostProcess::is_framework) ||
        saving_ns >= least_ns + doubtful_share(model_.timeline) * steady_ns) {
      return true;
    }
    const Fix fixes[] = {[this](Costs& costs) { remove_doubtful_cost(model_, costs); }, fix};
    const int64_t before_ns = predict({fixes, 1});
    return static_cast<double>(before_ns - predict(fixes)) >= least_ns;
  }

 private:
  // The steady state as the last replay had it, going by how far the operations near its ends
  // moved.
  int64_t steady_length() const {
    const std::vector<Op>& ops = model_.timeline.ops;
    const auto replayed = [&](int64_t time_ns) {
      const auto op = std::ranges::lower_bound(ops, time_ns, {},
                                               [](const Op& each) { return each.time.start_ns; });
      const Index near = std::min(static_cast<Index>(op - ops.begin()), count_of(ops) - 1);
      return near == kNone ? time_ns : time_ns + replayer_.op_end_ns(near) - ops[near].time.end_ns;
    };
    int64_t length_ns = 0;
    for (const Interval& part : model_.steady.intervals()) {
      length_ns += std::max<int64_t>(0, replayed(part.end_ns) - replayed(part.start_ns));
    }
    return length_ns;
  }

  const Model& model_;
  Replayer replayer_;
  Costs unprofiled_;
  Costs changed_;
};

// Returns the fixes of the findings.
std::vector<Fix> rank_findings(Proposals& proposals, Predictor& predictor, Analysis& analysis) {
  std::ranges::stable_sort(proposals, {}, [](const Proposal& proposal) {
    return std::pair(proposal.is_about_kernel, proposal.comes_last);
  });
  std::vector<Fix> kept;
  std::vector<RankedFinding> minor;
  bool has_doubt = false;
  for (auto& [ranked, fix, is_about_kernel, comes_last, is_doubtful] : proposals) {
    if (!fix) {
      analysis.findings.push_back(std::move(ranked));
      continue;
    }
    std::vector<Fix> fixes = comes_last ? kept : std::vector<Fix>();
    const int64_t before_ns = fixes.empty() ? analysis.unprofiled_ns : predictor.predict(fixes);
    fixes.push_back(fix);
    ranked.predicted_ns = predictor.predict(fixes);
    const int64_t saving_ns = std::max<int64_t>(0, before_ns - *ranked.predicted_ns);
    ranked.finding.saving_ns = saving_ns;
    const double least = is_about_kernel ? kLeastKernelSaving : kLeastSaving;
    const double least_ns = least * analysis.steady_unprofiled_ns;
    if (saving_ns >= least_ns && is_doubtful &&
        !predictor.surely_saves(fix, saving_ns, least_ns, analysis.steady_unprofiled_ns)) {
      has_doubt = true;
    } else if (saving_ns >= least_ns && (is_about_kernel || saving_ns >= kLeastSavingNs)) {
      kept.push_back(fix);
      analysis.findings.push_back(std::move(ranked));
    } else if (is_about_kernel && !is_from_library(ranked.finding.subject)) {
      minor.push_back(std::move(ranked));
    }
  }
  if (has_doubt) {
    analysis.caveats.emplace_back(
        "The host barely keeps up with the GPU, and profiling may be all that makes it fall "
        "behind. `warpglass profile -t cuda,nvtx -s none` disturbs it less.");
  }
  if (!kept.empty()) {
    analysis.combined_saving_ns = kept.size() == 1
                                      ? analysis.findings.back().finding.saving_ns
                                      : analysis.unprofiled_ns - predictor.predict(kept);
    // A program that needs work anyway may as well hear of its own smaller kernels' faults.
    std::ranges::move(minor, std::back_inserter(analysis.findings));
  }
  std::ranges::stable_sort(analysis.findings, std::greater(),
                           [](const RankedFinding& ranked) { return ranked.finding.saving_ns; });
  return kept;
}

void weigh_leads(std::vector<Lead> leads, std::vector<Fix> fixes, Predictor& predictor,
                 Analysis& analysis) {
  const int64_t before_ns = analysis.unprofiled_ns - analysis.combined_saving_ns.value_or(0);
  const int64_t steady_ns = analysis.steady_unprofiled_ns - analysis.combined_saving_ns.value_or(0);
  fixes.emplace_back();
  for (auto& [lead, fix] : leads) {
    fixes.back() = std::move(fix);
    lead.predicted_ns = predictor.predict(fixes);
    lead.saving_ns = before_ns - lead.predicted_ns;
    if (lead.saving_ns >= std::max<double>(kLeastSavingNs, kLeastLeadSaving * steady_ns)) {
      analysis.leads.push_back(std::move(lead));
    }
  }
  std::ranges::stable_sort(analysis.leads, std::greater(), &Prediction::saving_ns);
}

void answer(const std::vector<std::string>& questions, const Report& report, const Model& model,
            Predictor& predictor, Analysis& analysis) {
  if (!questions.empty() && model.timeline.ops.empty()) {
    fail(
        "--what-if replays a timeline, and this report has no GPU work on one. Record it with "
        "`warpglass profile`.");
  }
  std::vector<Fix> fixes;
  const auto add = [&](std::string question, std::string assumes, std::span<const Fix> made) {
    const int64_t predicted_ns = predictor.predict(made);
    analysis.predictions.push_back({std::move(question), std::move(assumes), predicted_ns,
                                    analysis.unprofiled_ns - predicted_ns});
  };
  for (const std::string& question : questions) {
    WhatIf what_if = parse_question(question, report, model);
    fixes.push_back(std::move(what_if.fix));
    add(question, what_if.assumes, {&fixes.back(), 1});
  }
  if (fixes.size() > 1) {
    add("all of these", "", fixes);
  }
}

Analysis analyze_graph(const Report& report, const Timeline& timeline, const Graph& graph,
                       const AnalysisOptions& options) {
  Analysis analysis{.command = timeline.command, .range = options.range};
  if (analysis.command.empty()) {
    analysis.command = as_text(report.scalar("SELECT arg_min(command, id) FROM runs"));
  }
  analysis.window =
      timeline.instances.empty() ? IntervalSet({timeline.time}) : measured_window(timeline);
  analysis.wall_ns = analysis.window.length();
  analysis.steps = find_steps(timeline, analysis.window);
  analysis.steady =
      find_steady_state(timeline, analysis.window, analysis.steps, !options.range.empty());
  analysis.names = all_names(timeline);
  // This and the first replays fill in different fields.
  std::future<Blames> explaining = std::async(std::launch::async, [&] {
    summarize_kernels(timeline, find_critical_path(timeline, graph, options.keeps_events, analysis),
                      analysis);
    return explain_idle_time(timeline, graph, options.keeps_events, analysis);
  });
  const Model model(timeline, graph, analysis.steady);
  Predictor predictor(model, analysis);
  const Blames blames = explaining.get();
  const RuleInput input(model, analysis, blames);
  if (timeline.instances.empty()) {
    analysis.replayed_ns = analysis.unprofiled_ns = analysis.wall_ns;
  }
  add_caveats(report, timeline, analysis);
  Proposals proposals;
  const bool issues_work = std::ranges::any_of(
      timeline.instances, [](const Instance& instance) { return !instance.last_ops.empty(); });
  if (!issues_work && !options.range.empty() && !analysis.devices.empty()) {
    analysis.caveats.push_back(
        text("The range issues no GPU work. To see what it costs the program, leave --range out "
             "and ask --what-if range:{}=2x.",
             options.range));
  } else if (!timeline.instances.empty() && !analysis.devices.empty()) {
    propose_for_calls(input, proposals);
    propose_for_idle_time(input, proposals);
    propose_for_clocks(report, input, analysis, proposals);
  }
  propose_for_kernels(report, input, analysis, proposals);
  std::vector<Fix> fixes = rank_findings(proposals, predictor, analysis);
  weigh_leads(find_leads(input, analysis), std::move(fixes), predictor, analysis);
  answer(options.what_if, report, input, predictor, analysis);
  analysis.limit = describe_limit(timeline, analysis);
  return analysis;
}

}  // namespace

Analysis analyze(const Report& report, const AnalysisOptions& options) {
  const Timeline timeline = load_timeline(report, options.range, options.share_read);
  return analyze_graph(report, timeline, build_graph(timeline), options);
}

struct ExplorableAnalysis::State {
  Timeline timeline;
  Graph graph;
  Analysis analysis;
};

ExplorableAnalysis::ExplorableAnalysis(const Report& report, AnalysisOptions options)
    : state_(std::make_unique<State>(load_timeline(report, options.range, options.share_read))) {
  options.keeps_events = true;
  state_->graph = build_graph(state_->timeline);
  state_->analysis = analyze_graph(report, state_->timeline, state_->graph, options);
}

ExplorableAnalysis::~ExplorableAnalysis() = default;

const Analysis& ExplorableAnalysis::analysis() const { return state_->analysis; }

std::vector<Dependency> ExplorableAnalysis::causes(EventId event) const {
  return causes_of(state_->timeline, state_->graph, event);
}

std::vector<Dependency> ExplorableAnalysis::effects(EventId event) const {
  return effects_of(state_->timeline, state_->graph, event);
}

}  // namespace warpglass
