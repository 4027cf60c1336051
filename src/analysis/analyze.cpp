#include "analysis/analyze.hpp"

#include <algorithm>
#include <future>

#include "analysis/attach/attach_analysis.hpp"
#include "analysis/floors/kernel_floors.hpp"
#include "analysis/floors/step_floor.hpp"
#include "analysis/graph/critical_path.hpp"
#include "analysis/operators/step_account.hpp"
#include "analysis/predict/what_if.hpp"
#include "analysis/rules/kernel_choice.hpp"
#include "analysis/rules/memory_rules.hpp"
#include "analysis/rules/ranking.hpp"
#include "analysis/rules/sampled_verdicts.hpp"
#include "analysis/rules/work_proposal.hpp"
#include "analysis/stages.hpp"
#include "analysis/timeline/steps.hpp"
#include "analysis/watch/watch_summary.hpp"
#include "base/error.hpp"
#include "report/operators/work.hpp"

namespace warpglass {
namespace {

WhatIf read_question(const std::string& question, const Report& report, const Model& model) {
  if (model.timeline.ops.empty()) {
    fail(
        "--what-if simulates a timeline, and this report has no GPU work on one. Record it with "
        "`warpglass profile`.");
  }
  return parse_question(question, report, model);
}

// What one stretch lacks, another may have. So a question that fails here changes nothing here.
std::vector<std::exception_ptr> answer(const std::vector<std::string>& questions,
                                       const Report& report, const Model& model,
                                       Predictor& predictor, Analysis& analysis) {
  std::vector<std::exception_ptr> unanswered(questions.size());
  std::vector<Fix> fixes;
  const auto add = [&](std::string question, std::string assumes, std::span<const Fix> made) {
    const int64_t predicted_ns = predictor.predict(made);
    analysis.predictions.push_back({std::move(question), std::move(assumes), predicted_ns,
                                    analysis.unprofiled_ns - predicted_ns});
  };
  for (size_t index = 0; index < questions.size(); ++index) {
    WhatIf what_if{.fix = [](Costs&) {}};
    try {
      what_if = read_question(questions[index], report, model);
    } catch (const Error&) {
      unanswered[index] = std::current_exception();
    }
    fixes.push_back(std::move(what_if.fix));
    add(questions[index], what_if.assumes, {&fixes.back(), 1});
  }
  if (fixes.size() > 1) {
    add("all of these", "", fixes);
  }
  return unanswered;
}

bool is_model_work(const KnownOperator& known) {
  return is_product_family(known.family) && known.flops > 0;
}

// A part keeps the steps of the whole report, however few of them it holds.
std::optional<Steps> analysed_steps(const Report& report, const Timeline& timeline,
                                    const AnalysisOptions& options) {
  if (timeline.chosen && options.range.empty()) {
    if (std::vector<Steps> loops = read_steps(report, timeline.chosen->time); !loops.empty()) {
      return std::move(loops.front());
    }
  }
  return find_steps(timeline);
}

}  // namespace

PartialAnalysis analyze_graph(const Report& report, const Timeline& timeline, const Graph& graph,
                              RunContext run, const AnalysisOptions& options, bool keeps_events) {
  PartialAnalysis part{.analysis = {.command = timeline.command, .range = options.range},
                       .calls = sum_calls(timeline)};
  Analysis& analysis = part.analysis;
  if (analysis.command.empty()) {
    analysis.command = as_text(report.scalar("SELECT arg_min(command, id) FROM runs"));
  }
  analysis.window =
      timeline.analysed_spans.empty() ? IntervalSet({timeline.time}) : measured_window(timeline);
  analysis.wall_ns = analysis.window.length();
  analysis.part = timeline.chosen ? timeline.chosen->name : "";
  analysis.steps = std::move(run.steps);
  analysis.steady = analysis.window.intersect(run.steady_bounds);
  analysis.names = all_names(timeline);
  // This and the first simulations fill in different fields.
  std::future<Blames> explaining = std::async(std::launch::async, [&] {
    summarize_kernels(timeline, find_critical_path(timeline, graph, keeps_events, analysis),
                      analysis);
    Blames blames = explain_idle_time(timeline, graph, keeps_events, analysis);
    part.tally = tally_events(timeline, analysis);
    return blames;
  });
  if (run.samples != nullptr) {
    explaining.wait();
    if (run.samples->complete(part)) {
      return part;
    }
  }
  const Model model(timeline, graph, analysis.steady);
  Predictor predictor(model, analysis);
  const Blames blames = explaining.get();
  const RuleInput input(model, analysis, blames);
  if (timeline.analysed_spans.empty()) {
    analysis.simulated_ns = analysis.unprofiled_ns = analysis.wall_ns;
  }
  GpuWork work = read_gpu_work(report, timeline, analysis);
  if (run.reads_mfu && std::ranges::any_of(work.operators, is_model_work)) {
    work.model = read_step_account(report, analysis.steady, 1, options.limit).model;
  }
  Proposals proposals;
  WorkRules work_rules(input, work, proposals);
  const bool issues_work = std::ranges::any_of(
      timeline.analysed_spans,
      [](const AnalysedSpan& analysed) { return !analysed.work.last_ops.empty(); });
  if (!issues_work && !options.range.empty() && !analysis.devices.empty()) {
    analysis.caveats.push_back(
        text("The range issues no GPU work{}. To see what it costs the program, leave --range out "
             "and ask --what-if range:{}=2x.",
             timeline.chosen ? " that ran in the part that was read" : "", options.range));
  } else if (!timeline.analysed_spans.empty() && !analysis.devices.empty()) {
    propose_for_calls(input, proposals);
    propose_for_hidden_waits(input, proposals);
    propose_for_idle_time(input, proposals);
    propose_for_migrations(input, proposals);
    propose_for_clocks(report, input, analysis, proposals);
    for (const auto propose : {propose_for_dispatch, propose_for_attention, propose_for_optimizer,
                               propose_for_chains, propose_for_products}) {
      propose(work_rules);
    }
    propose_for_array_chains(report, work_rules);
  }
  add_sampled_verdicts(run.sampled_verdicts, analysis);
  // In a stretch between two of the GPU's work, no kernel ran.
  if (!timeline.ops.empty() || analysis.devices.empty()) {
    propose_for_kernels(report, work_rules, analysis, proposals);
  }
  sum_kernel_floors(work, analysis);
  ChosenFixes fixes = rank_findings(proposals, predictor, analysis);
  find_step_floor(work, input, fixes, predictor, analysis);
  part.unanswered = answer(options.what_if, report, input, predictor, analysis);
  part.too_small = std::move(fixes.too_small);
  return part;
}

Analysis conclude(const Report& report, const Timeline& timeline, PartialAnalysis whole,
                  MemorySteps memory_steps) {
  for (const std::exception_ptr& error : whole.unanswered) {
    if (error) {
      std::rethrow_exception(error);
    }
  }
  Analysis& analysis = whole.analysis;
  add_caveats(report, timeline, whole.tally, analysis);
  add_memory_finding(report, analysis, memory_steps);
  analysis.limit = describe_limit(timeline, whole.tally, analysis);
  note_missing_counters(timeline, analysis);
  add_attach_verdict(report, analysis);
  if (is_watch_history(report)) {
    analysis.limit = text("This {}", kHistoryHasNoTimeline);
  }
  return std::move(analysis);
}

void hand_over_events(Analysis& analysis, const EventReader& reader) {
  if (reader) {
    reader(analysis);
    analysis.gaps = std::vector<IdleGap>();
    analysis.critical_path = std::vector<PathSegment>();
  }
}

Analysis analyze_in_one_piece(const Report& report, const Timeline& timeline, const Graph& graph,
                              const AnalysisOptions& options, const EventReader& reader) {
  RunContext run{.steps = analysed_steps(report, timeline, options),
                 .sampled_verdicts = read_sampled_verdicts(report),
                 .reads_mfu = true};
  run.steady_bounds = find_steady_bounds(timeline, run.steps, !options.range.empty());
  PartialAnalysis whole =
      analyze_graph(report, timeline, graph, std::move(run), options, reader != nullptr);
  hand_over_events(whole.analysis, reader);
  return conclude(report, timeline, std::move(whole));
}

Analysis analyze(const Report& report, const AnalysisOptions& options) {
  if (const auto stretched = stretch_if_large(report, options.limit)) {
    return analyze_in_stretches(report, *stretched, options, nullptr);
  }
  Analysis analysis = [&] {
    const Timeline timeline = load_timeline(report, options.range);
    return analyze_in_one_piece(report, timeline, build_graph(timeline), options, nullptr);
  }();
  add_slow_steps(report, nullptr, options, analysis);
  return analysis;
}

}  // namespace warpglass
