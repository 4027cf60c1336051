#include "analysis/compare/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/compare/measured_kernels.hpp"
#include "analysis/compare/noise.hpp"
#include "analysis/compare/pairing.hpp"
#include "analysis/stats/overview.hpp"
#include "analysis/timeline/analyze.hpp"
#include "analysis/timeline/kernel_choice.hpp"
#include "analysis/timeline/quantile.hpp"
#include "base/error.hpp"
#include "render/terminal.hpp"

namespace warpglass {
namespace {

using Runs = std::span<const RunSummary>;

// How two runs differ beyond what one run's steps show. A busy GPU repeats its time closely, the
// host less so, and start-up least.
constexpr double kGpuNoise = 0.01;
constexpr double kHostNoise = 0.04;
constexpr double kStartUpNoise = 0.2;
constexpr double kRepeatedRunsNoise = 0.005;
// Steps stand for the program where they are this much of its steady state.
constexpr double kLoopShare = 0.8;
constexpr size_t kBatches = 9;

template <class Measure>
std::vector<double> values_of(Runs runs, const Measure& measure) {
  std::vector<double> values;
  for (const RunSummary& run : runs) {
    values.push_back(static_cast<double>(measure(run.analysis)));
  }
  return values;
}

// The mean step of each of a few stretches. Their median ignores one hiccup, which the mean of all
// steps would not, and still sees a pause in every tenth step, which their median would not.
std::vector<double> batch_means(const Steps& steps) {
  const std::span steady = std::span(steps.steps).subspan(steps.warm_up);
  const size_t batches = std::min(kBatches, steady.size());
  std::vector<double> means(batches);
  for (size_t batch = 0; batch < batches; ++batch) {
    const size_t first = batch * steady.size() / batches;
    const size_t count = (batch + 1) * steady.size() / batches - first;
    for (const Interval& step : steady.subspan(first, count)) {
      means[batch] += static_cast<double>(step.length()) / count;
    }
  }
  return means;
}

double step_ns(const Analysis& analysis) { return median(batch_means(*analysis.steps)); }

// Half the 95% interval of step_ns(), as a share of it: a median's error, from the quartiles.
double step_noise(const Analysis& analysis) {
  constexpr double kNotch = 1.58;
  const std::vector<double> means = batch_means(*analysis.steps);
  return kNotch * (quantile(means, 0.75) - quantile(means, 0.25)) / std::sqrt(means.size()) /
         std::max(1.0, median(means));
}

double launches_per_step(const Analysis& analysis) {
  double launches = 0;
  for (const KernelSummary& kernel : analysis.kernels) {
    launches += static_cast<double>(kernel.launches);
  }
  return launches / analysis.steps->steps.size();
}

bool have_same_steps(Runs before, Runs after) {
  constexpr double kAlikeShare = 0.15;
  const std::optional<Steps>& first = before[0].analysis.steps;
  const auto matches = [&](const RunSummary& run) {
    const std::optional<Steps>& steps = run.analysis.steps;
    // A step that is known only by its launches may hold other work now, unless there are as many
    // steps, or about as many launches in each.
    return steps && steps->by_range == first->by_range &&
           (steps->by_range ? steps->name == first->name
                            : steps->steps.size() == first->steps.size() ||
                                  std::abs(launches_per_step(run.analysis) /
                                               launches_per_step(before[0].analysis) -
                                           1) < kAlikeShare);
  };
  return first && std::ranges::all_of(before, matches) && std::ranges::all_of(after, matches);
}

bool is_all_loop(const RunSummary& run) {
  const Steps& steps = *run.analysis.steps;
  const IntervalSet& steady = run.analysis.steady;
  return steady.length_within({steps.steps.front().start_ns, steps.steps.back().end_ns}) >=
         kLoopShare * steady.length();
}

void compare_times(Runs before, Runs after, Comparison& comparison) {
  const Analysis& old = before[0].analysis;
  const Analysis& now = after[0].analysis;
  const bool repeats = before.size() > 1 || after.size() > 1;
  const double run_noise =
      kGpuNoise + (kHostNoise - kGpuNoise) * (1 - std::max(busy_share(old), busy_share(now)));
  const auto add = [&](std::string what, const auto& measure, double single_noise) {
    return comparison.times.emplace_back(judge_change(std::move(what), values_of(before, measure),
                                                      values_of(after, measure),
                                                      repeats ? kRepeatedRunsNoise : single_noise));
  };
  const double start_up_share =
      1 - static_cast<double>(old.steady.length()) / std::max<int64_t>(1, old.wall_ns);
  comparison.verdict = add(
      old.range.empty() ? "wall time" : "range time",
      [](const Analysis& each) { return each.wall_ns; },
      run_noise + kStartUpNoise * start_up_share);
  if (old.steady != old.window || now.steady != now.window) {
    comparison.verdict =
        add("steady time", [](const Analysis& each) { return each.steady.length(); }, run_noise);
  }
  if (have_same_steps(before, after)) {
    const TimeChange steps =
        add("step time", step_ns, std::hypot(run_noise, step_noise(old), step_noise(now)));
    if (std::ranges::all_of(before, is_all_loop) && std::ranges::all_of(after, is_all_loop)) {
      comparison.verdict = steps;
    }
    if (old.steps->steps.size() != now.steps->steps.size()) {
      comparison.caveats.push_back(text(
          "The runs have {} and {} steps, so only their step times compare.",
          format_count(std::ssize(old.steps->steps)), format_count(std::ssize(now.steps->steps))));
    }
  }
}

// Averaged over the runs.
struct Mean {
  std::string short_name;
  double count = 0;
  double total_ns = 0;
};
using Means = std::map<std::string, Mean>;

template <class Lister>
Means means_of(Runs runs, const Lister& list) {
  Means means;
  for (const RunSummary& run : runs) {
    list(run, [&](const std::string& name, const std::string& short_name, int64_t count,
                  int64_t total_ns) {
      Mean& mean = means.try_emplace(name, Mean{short_name}).first->second;
      mean.count += static_cast<double>(count) / runs.size();
      mean.total_ns += static_cast<double>(total_ns) / runs.size();
    });
  }
  return means;
}

Table change_table(std::string name, std::string title) {
  return {std::move(name),
          std::move(title),
          {{"Name"},
           {"Before", "ns"},
           {"After", "ns"},
           {"Change", "ns"},
           {"Count before"},
           {"Count after"}}};
}

void add_row(Table& table, const std::string& name, const Mean& before, const Mean& after) {
  const auto whole = [](double number) { return Value(std::lround(number)); };
  table.rows.push_back({name, whole(before.total_ns), whole(after.total_ns),
                        whole(after.total_ns - before.total_ns), whole(before.count),
                        whole(after.count)});
}

Table by_change(Table table) {
  std::ranges::stable_sort(table.rows, std::greater(),
                           [](const Row& row) { return std::abs(as_integer(row[3])); });
  return table;
}

template <class Lister>
Table compare_by_name(Table table, Runs before, Runs after, const Lister& list) {
  const Means olds = means_of(before, list);
  Means news = means_of(after, list);
  for (const auto& [name, old] : olds) {
    add_row(table, name, old, news[name]);
    news.erase(name);
  }
  for (const auto& [name, now] : news) {
    add_row(table, name, {}, now);
  }
  return by_change(std::move(table));
}

Table compare_kernels(Runs before, Runs after) {
  const auto side = [](Runs runs) {
    std::pair<std::vector<KernelIdentity>, std::vector<Mean>> lists;
    const Means means = means_of(runs, [](const RunSummary& run, const auto& add) {
      for (const KernelSummary& kernel : run.analysis.kernels) {
        add(kernel.name, kernel.short_name, kernel.launches, kernel.total_ns);
      }
    });
    for (const auto& [name, mean] : means) {
      lists.first.push_back({name, mean.short_name, "", std::lround(mean.count)});
      lists.second.push_back(mean);
    }
    return lists;
  };
  const auto [olds, old_means] = side(before);
  const auto [news, new_means] = side(after);
  Table table = change_table("kernels", "Kernels");
  for (const KernelPair& pair : pair_kernels(olds, news)) {
    add_row(table, pair_label(pair, olds, news), pair.before ? old_means[*pair.before] : Mean(),
            pair.after ? new_means[*pair.after] : Mean());
  }
  return by_change(std::move(table));
}

void add_tables(Runs before, Runs after, Comparison& comparison) {
  comparison.tables.push_back(compare_by_name(
      change_table("idle", "Idle time"), before, after, [](const RunSummary& run, const auto& add) {
        for (const TimeSplit& device : run.analysis.steady_devices) {
          for (size_t cause = 0; cause < kCauseCount; ++cause) {
            if (device.idle_by_cause[cause] > 0) {
              add(std::string(describe(static_cast<Cause>(cause))), "", 0,
                  device.idle_by_cause[cause]);
            }
          }
        }
      }));
  comparison.tables.push_back(compare_kernels(before, after));
  for (const auto& [name, title, member] : {std::tuple("copies", "Copies", &RunSummary::copies),
                                            std::tuple("calls", "CUDA calls", &RunSummary::calls),
                                            std::tuple("ranges", "Ranges", &RunSummary::ranges)}) {
    comparison.tables.push_back(compare_by_name(change_table(name, title), before, after,
                                                [member](const RunSummary& run, const auto& add) {
                                                  for (const NamedTime& each : run.*member) {
                                                    add(each.name, "", each.count, each.total_ns);
                                                  }
                                                }));
  }
  comparison.tables.push_back(compare_counters(before[0].measured, after[0].measured));
}

// The run whose steady time is in the middle speaks for a set's findings.
const Analysis& typical_of(Runs runs) {
  const auto length = [](const Analysis& analysis) { return analysis.steady.length(); };
  const std::vector<double> values = values_of(runs, length);
  return runs[std::ranges::find(values, median(values)) - values.begin()].analysis;
}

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
    } else if (keeps_name && std::ranges::none_of(after.kernels, [&](const KernelSummary& kernel) {
                 return kernel.name == old.subject && kernel.measured_kernel_id;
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
  const std::string now =
      text("{} ({})", top(after), shorten(after.findings[0].finding.subject, 50));
  return top(before) == top(after) ? text("The bottleneck is still {}.", now)
         : before.findings.empty() ? text("The bottleneck is now {}.", now)
                                   : text("The bottleneck moved from {} to {}.", top(before), now);
}

}  // namespace

RunSummary summarize_run(const Report& report, const std::string& range) {
  return summarize_run(report, analyze(report, {.range = range}));
}

RunSummary summarize_run(const Report& report, Analysis analysis) {
  const bool is_whole = analysis.range.empty();
  RunSummary summary{std::move(analysis)};
  const Overview overview =
      compute_overview(report, SIZE_MAX, is_whole ? nullptr : &summary.analysis.window);
  for (const auto& [from, to] :
       {std::pair(&overview.copies, &summary.copies), std::pair(&overview.calls, &summary.calls),
        std::pair(&overview.ranges, &summary.ranges)}) {
    for (const NamedTotal& total : from->top) {
      to->push_back({total.name, total.count, total.total_ns});
    }
  }
  summary.measured = read_compared_kernels(report);
  return summary;
}

bool is_spoilt(Runs before, Runs after) {
  const Analysis& old = before[0].analysis;
  return std::ranges::any_of(after, [&](const RunSummary& run) {
    const Analysis& now = run.analysis;
    return now.spoiling_caveats > old.spoiling_caveats ||
           (now.kernels.empty() && !old.kernels.empty());
  });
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
         std::span(analysis->caveats).first(analysis->spoiling_caveats)) {
      comparison.caveats.push_back(text("{}: {}", side, caveat));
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
    for (FindingChange& finding : comparison.findings) {
      finding.state = finding.state == "fixed" ? "not measured" : finding.state;
    }
  }
  add_tables(before, after, comparison);
  return comparison;
}

}  // namespace warpglass
