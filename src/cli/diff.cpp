#include <algorithm>

#include "analysis/compare/noise.hpp"
#include "analysis/compare/presentation.hpp"
#include "base/error.hpp"
#include "base/numbers.hpp"
#include "cli/analysis_output.hpp"
#include "cli/command.hpp"
#include "cli/job.hpp"
#include "cli/report_argument.hpp"
#include "render/tables.hpp"
#include "render/terminal.hpp"

namespace warpglass {
namespace {

constexpr int kGateTripped = 3;

double parse_limit(std::string_view word) {
  const std::string_view digits = word.substr(word.starts_with('+') ? 1 : 0);
  const double percent =
      parse_number<double>(digits.substr(0, digits.size() - (digits.ends_with('%') ? 1 : 0)))
          .value_or(-1);
  if (!(percent >= 0)) {
    fail<UsageError>("--fail-above takes a percentage such as 5%, not `{}`.", word);
  }
  return percent / 100;
}

std::pair<Words, Words> split_sides(Words words) {
  if (words.size() < 2) {
    std::vector<Path> here = reports_here();
    std::erase_if(here, [&](const Path& path) {
      std::error_code missing;
      return !words.empty() &&
             (std::filesystem::equivalent(path, words[0], missing) || path.stem() == words[0]);
    });
    const size_t missing = 2 - words.size();
    if (here.size() < missing) {
      fail("there are not two reports to compare here. Name them: warpglass diff BEFORE AFTER.");
    }
    words.insert(words.end(), here.end() - static_cast<ptrdiff_t>(missing), here.end());
    notice("comparing {} with {}.", words[0], words[1]);
  }
  const auto versus = std::ranges::find(words, "vs");
  if (versus == words.end() && words.size() == 2) {
    return {{words[0]}, {words[1]}};
  }
  if (versus == words.end() || versus == words.begin() || versus + 1 == words.end()) {
    fail<UsageError>("put `vs` between the two sets of runs: warpglass diff A1 A2 A3 vs B1 B2 B3.");
  }
  return {{words.begin(), versus}, {versus + 1, words.end()}};
}

struct Summaries {
  std::vector<RunSummary> runs;
  int64_t parts = 1;           // Of each run, the middle one of this many equal parts was read.
  int64_t largest_events = 0;  // Of any one run.
};

// Totals compare only over the same share of every run, so one that needs a smaller share starts
// all over. Counting first would import each foreign file twice.
Summaries summarize(const Words& words, const std::string& range, int64_t most_events) {
  Summaries all;
  while (all.runs.size() < words.size()) {
    const auto report = open_report(words[all.runs.size()]);
    all.largest_events = std::max(all.largest_events, count_events(*report));
    const int64_t parts = std::max<int64_t>(0, all.largest_events - 1) / most_events + 1;
    if (std::exchange(all.parts, parts) < parts && !all.runs.empty()) {
      all.runs.clear();
      continue;
    }
    const AnalysisOptions part{.range = range, .share_read = 1 / static_cast<double>(parts)};
    all.runs.push_back(summarize_run(*report, analyze(*report, part)));
  }
  return all;
}

int run_diff(Options& options) {
  Words words;
  std::string range;
  std::string format = "text";
  std::string limit;
  int64_t most_events = kDefaultAnalysisLimit;
  options.values("reports", words, "BEFORE AFTER; by default the last two reports here");
  options.value("--range", range, "Compare only this NVTX range");
  options.value("--fail-above", limit,
                "Exit with status 3 if AFTER is slower by more than this, such as 5%");
  options.value("--analysis-limit", most_events,
                "Where a report has more events, compare only the middle of each");
  options.choice("-f,--format", format, {"text", "markdown", "csv", "json"}, "Output format");
  options.examples(
      "  warpglass diff\n"
      "  warpglass diff --fail-above 5% main.warpglass branch.warpglass\n"
      "  warpglass diff old1 old2 old3 vs new1 new2 new3    # repeated runs\n"
      "  warpglass diff old/ new/                           # the same, from two folders");
  options.parse();
  check_analysis_limit(most_events);
  const bool has_gate = options.was_given("--fail-above");
  const double most_change = has_gate ? parse_limit(limit) : 0;
  const auto [before, after] = split_sides(words);
  Words runs = runs_of(before);
  const size_t old_count = runs.size();
  std::ranges::copy(runs_of(after), std::back_inserter(runs));
  const Summaries all = summarize(runs, range, most_events);
  const auto old_runs = std::span(all.runs).first(old_count);
  const auto new_runs = std::span(all.runs).subspan(old_count);
  Comparison comparison = compare_runs(old_runs, new_runs);
  if (all.parts > 1) {
    comparison.caveats.push_back(
        text("A report has {} events, so times, kernels and findings are of the middle {} of each "
             "run's kernels. {}",
             format_count(all.largest_events), format_share(1, all.parts),
             how_to_read_all(all.largest_events)));
  }
  fmt::print("{}", format == "json"       ? comparison_json(comparison).dump(1) + '\n'
                   : format == "csv"      ? table_csv(comparison_table(comparison))
                   : format == "markdown" ? comparison_markdown(comparison)
                                          : comparison_text(comparison, Style(stdout)));
  if (has_gate && is_spoilt(old_runs, new_runs)) {
    std::fflush(stdout);
    fail("the gate cannot judge a run that failed, was cut or did no GPU work. Record it again.");
  }
  const TimeChange& verdict = comparison.verdict;
  if (!has_gate || verdict.change <= most_change) {
    return 0;
  }
  std::fflush(stdout);
  const bool trips = verdict.outcome == Outcome::kSlower;
  notice("{} changed by {}, which is above the limit of {}{}.", verdict.what,
         format_change(verdict.change), limit,
         trips ? "" : " but within the noise, so the gate stays open");
  return trips ? kGateTripped : 0;
}

const Command kDiff("diff", Command::kRead, "Compare two reports, or two sets of runs", run_diff);

}  // namespace
}  // namespace warpglass
