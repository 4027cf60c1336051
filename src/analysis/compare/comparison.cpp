#include "analysis/compare/comparison.hpp"

#include <algorithm>

#include "analysis/compare/changes.hpp"
#include "analysis/compare/measured_kernels.hpp"
#include "analysis/compare/noise.hpp"
#include "analysis/operators/accounted_steps.hpp"
#include "analysis/stats/overview.hpp"
#include "analysis/summary/slow_steps.hpp"
#include "analysis/timeline/stretches.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/units.hpp"
#include "base/words.hpp"
#include "report/kernels/display_name.hpp"

namespace warpglass {
namespace {

// A timeline rule has one finding, whatever its subject is now. A kernel's may follow a new name.
void compare_findings(const Analysis& before, const Analysis& after, Comparison& comparison) {
  constexpr double kUnchangedShare = 0.2;
  std::vector<RankedFinding> news = after.findings;
  for (const RankedFinding& ranked : before.findings) {
    const Finding& old = ranked.finding;
    const bool keeps_name =
        ranked.measured_kernel_id &&
        std::ranges::count(after.kernels, old.subject, &KernelSummary::name) > 0;
    const auto now = std::ranges::find_if(news, [&](const RankedFinding& other) {
      const Finding& finding = other.finding;
      return finding.rule == old.rule &&
             (keeps_name ? finding.subject == old.subject
                         : std::ranges::count(before.kernels, finding.subject,
                                              &KernelSummary::name) == 0 ||
                               !other.measured_kernel_id);
    });
    FindingChange change{old.rule, old.subject, old.title, "fixed", old.saving_ns};
    if (now != news.end()) {
      change.after_saving_ns = now->finding.saving_ns;
      const double ratio = static_cast<double>(change.after_saving_ns.value_or(0) + 1) /
                           (old.saving_ns.value_or(0) + 1);
      change.state = ratio < 1 - kUnchangedShare   ? "smaller"
                     : ratio > 1 + kUnchangedShare ? "larger"
                                                   : "unchanged";
      news.erase(now);
    } else if (ranked.measured_kernel_id &&
               std::ranges::none_of(after.kernels, [&](const KernelSummary& kernel) {
                 return (!keeps_name || kernel.name == old.subject) && kernel.measured_kernel_id;
               })) {
      change.state = "not measured";
    }
    comparison.findings.push_back(std::move(change));
  }
  for (const RankedFinding& ranked : news) {
    const Finding& now = ranked.finding;
    comparison.findings.push_back(
        {now.rule, now.subject, now.title, "new", std::nullopt, now.saving_ns});
  }
}

// For an interpreter, its script or module.
Path program_of(const Analysis& analysis) {
  const Words words = split(analysis.command, ' ');
  const auto program = std::ranges::find_if(words, [](const std::string& word) {
    return !word.starts_with('-') && !Path(word).filename().string().starts_with("python");
  });
  return program == words.end() ? Path() : Path(*program).filename();
}

// Any two programs of one framework share a few small kernels.
bool has_little_of(const Analysis& ours, const Analysis& theirs) {
  constexpr double kLeastSharedTime = 0.05;
  const int64_t shared_ns = sum_of(ours.kernels, [&](const KernelSummary& kernel) {
    const bool is_shared =
        std::ranges::count(theirs.kernels, kernel.name, &KernelSummary::name) > 0;
    return is_shared ? kernel.total_ns : 0;
  });
  return shared_ns < kLeastSharedTime * sum_of(ours.kernels, &KernelSummary::total_ns);
}

// A finding is gone, but not fixed, where the runs do not compare or something slower covers it.
void withhold_fixes(Comparison& comparison, const char* state) {
  for (FindingChange& finding : comparison.findings) {
    finding.state = finding.state == "fixed" ? state : finding.state;
  }
}

std::string verdict_sentence(const TimeChange& time) {
  const std::string outcome = time.outcome == Outcome::kFaster   ? "Faster"
                              : time.outcome == Outcome::kSlower ? "Slower"
                              : time.outcome == Outcome::kSame   ? "The same"
                                                                 : "Too noisy to tell";
  return text("{}: {} went from {} to {} ({}, with noise of ±{}).{}", outcome, time.what,
              format_duration(time.before_ns), format_duration(time.after_ns),
              format_change(time.change), format_change(time.noise.value_or(0)).substr(1),
              time.outcome == Outcome::kTooNoisy
                  ? " Compare more runs of each: diff A1 A2 A3 vs B1 B2 B3."
                  : "");
}

std::string bottleneck_sentence(const Analysis& before, const Analysis& after) {
  const auto top = [](const Analysis& analysis) {
    return analysis.findings.empty() ? "" : analysis.findings[0].finding.rule;
  };
  if (after.findings.empty()) {
    return (before.findings.empty() ? "Neither has findings. " : "No finding is left. ") +
           after.limit;
  }
  const std::string& subject = after.findings[0].finding.subject;
  const auto kernel = std::ranges::find(after.kernels, subject, &KernelSummary::name);
  const std::string now =
      text("{} ({})", top(after),
           kernel == after.kernels.end() ? subject : display_name(subject, kernel->short_name));
  return top(before) == top(after) ? text("The bottleneck is still {}.", now)
         : before.findings.empty() ? text("The bottleneck is now {}.", now)
                                   : text("The bottleneck moved from {} to {}.", top(before), now);
}

void add_totals(const Report& opened, EventLimit limit, RunSummary& summary) {
  const BoundedReport bounded(opened, limit, BoundedReport::Part::kWidened);
  const Report& report = *bounded;
  const bool is_whole =
      summary.analysis.range.empty() && (summary.analysis.part.empty() || read_part(report));
  const Overview overview =
      rank_events(report, SIZE_MAX, is_whole ? nullptr : &summary.analysis.window);
  for (const auto& [from, to] :
       {std::pair(&overview.copies, &summary.copies), std::pair(&overview.calls, &summary.calls),
        std::pair(&overview.ranges, &summary.ranges)}) {
    for (const NamedTotal& total : from->top) {
      to->push_back({total.name, total.count, total.total_ns});
    }
  }
  if (const std::optional<Steps>& steps = summary.analysis.steps; steps && !steps->by_range) {
    summary.launch_shapes = as_integer(report.scalar(
        "SELECT (bit_xor(shape) >> 1)::BIGINT FROM (SELECT DISTINCT hash(name, grid_x, grid_y, "
        "grid_z) AS shape FROM kernels WHERE start_ns BETWEEN $1 AND $2)",
        {steps->steps[steps->warm_up].start_ns, steps->steps.back().end_ns}));
  }
}

void add_breakdowns(const Report& report, std::optional<BreakdownKey> key, EventLimit limit,
                    RunSummary& summary) {
  if (!key && !is_known(report.scalar("SELECT 1 FROM stored.operators LIMIT 1"))) {
    return;
  }
  const AccountedSteps steps = steps_to_account(summary.analysis);
  const StepAccount account = read_step_account(report, steps, limit);
  summary.accounted_steps = steps.count;
  using enum BreakdownKey;
  for (const BreakdownKey each :
       key ? std::vector{*key} : std::vector{kPhase, kModule, kOperator}) {
    summary.breakdowns.push_back(break_down(account, each));
  }
}

}  // namespace

RunSummary summarize_run(const Report& report, Analysis analysis, std::optional<BreakdownKey> key,
                         EventLimit limit) {
  RunSummary summary{std::move(analysis)};
  add_totals(report, limit, summary);
  add_breakdowns(report, key, limit, summary);
  summary.measured = read_compared_kernels(report);
  return summary;
}

bool is_spoilt(Runs before, Runs after) {
  const Analysis& old = before[0].analysis;
  return std::ranges::any_of(after, [&](const RunSummary& run) {
    const Analysis& now = run.analysis;
    return now.invalidating_warnings > old.invalidating_warnings ||
           (now.kernels.empty() && !old.kernels.empty());
  });
}

bool are_unrelated(Runs before, Runs after) {
  const Analysis& old = before[0].analysis;
  const Analysis& now = after[0].analysis;
  return program_of(old) != program_of(now) && has_little_of(old, now) && has_little_of(now, old);
}

Comparison compare_runs(Runs before, Runs after) {
  const Analysis& old = typical_of(before);
  const Analysis& now = typical_of(after);
  const auto has_only_counters = [](const RunSummary& run) {
    return run.analysis.devices.empty() && !run.measured.empty();
  };
  Comparison comparison;
  if (has_only_counters(before[0]) || has_only_counters(after[0])) {
    if (before[0].measured.empty() || after[0].measured.empty()) {
      fail(
          "one report has only counters and the other only a timeline. Record both in the same "
          "way.");
    }
    comparison.verdict =
        comparison.times.emplace_back(compare_measured_time(before[0].measured, after[0].measured));
    if (before[0].measured.size() != after[0].measured.size()) {
      comparison.caveats.push_back(
          text("The reports have {} and {} measured launches, so their sums may not cover the same "
               "work.",
               before[0].measured.size(), after[0].measured.size()));
    }
  } else {
    compare_times(before, after, comparison);
  }
  if (!old.devices.empty() && !now.devices.empty() &&
      old.devices[0].device_name != now.devices[0].device_name) {
    comparison.caveats.push_back(text("The GPUs differ: {} and {}.", old.devices[0].device_name,
                                      now.devices[0].device_name));
  }
  for (const auto& [side, analysis] : {std::pair("Before", &old), std::pair("After", &now)}) {
    for (const std::string& caveat :
         std::span(analysis->caveats).first(analysis->invalidating_warnings)) {
      comparison.caveats.push_back(text("{}: {}", side, caveat));
    }
    if (analysis->slow_steps) {
      comparison.caveats.push_back(text("{}: {}", side, describe(*analysis->slow_steps)));
    }
  }
  compare_findings(old, now, comparison);
  comparison.sentences = {verdict_sentence(comparison.verdict), bottleneck_sentence(old, now)};
  for (const TimeChange& time : comparison.times) {
    if (time.outcome == Outcome::kSlower && comparison.verdict.outcome != Outcome::kSlower) {
      comparison.sentences[0] +=
          text(" But {} changed by {}.", time.what, format_change(time.change));
    }
  }
  if (is_spoilt(before, after)) {
    comparison.sentences[1] =
        "The second run failed, was cut or did no GPU work, so its time proves nothing.";
    withhold_fixes(comparison, "not measured");
  } else if (are_unrelated(before, after)) {
    comparison.sentences[1] = "The programs differ, so their findings do not compare.";
    comparison.caveats.emplace_back(
        "The reports have next to no kernel in common. Are these the right ones?");
    withhold_fixes(comparison, "not measured");
  } else if (comparison.verdict.outcome == Outcome::kSlower) {
    withhold_fixes(comparison, "hidden");
  }
  add_tables(before, after, comparison);
  return comparison;
}

}  // namespace warpglass
