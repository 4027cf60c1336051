#include <algorithm>
#include <set>

#include "analysis/compare/noise.hpp"
#include "analysis/watch/watch_summary.hpp"
#include "base/error.hpp"
#include "base/numbers.hpp"
#include "report/formats/imported_excerpt.hpp"
#include "ui/cli/analysis_output.hpp"
#include "ui/cli/command.hpp"
#include "ui/cli/selection_options.hpp"
#include "ui/text/comparison_text.hpp"
#include "ui/text/tables.hpp"
#include "ui/text/terminal.hpp"
#include "ui/text/terminal_output.hpp"
#include "workflow/jobs/job.hpp"
#include "workflow/jobs/report_argument.hpp"

namespace warpglass {
namespace {

constexpr int kGateTripped = 3;
constexpr size_t kRowsOfOneTable = 25;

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

struct Reading {
  std::string range;
  Selection selection;
  EventLimit limit;
  std::optional<BreakdownKey> key;
};

struct Sides {
  std::vector<RunSummary> before;
  std::vector<RunSummary> after;
  std::set<std::string> parts;  // Of all the runs, with "" for a whole one.
  bool has_excerpt = false;     // That lacks some of its recording's events.
};

Sides summarize(const Words& before, const Words& after, const Reading& reading) {
  Sides sides;
  for (const auto& [words, runs] :
       {std::pair(&before, &sides.before), std::pair(&after, &sides.after)}) {
    for (const std::string& word : runs_of(*words)) {
      const auto report = open_report(word, reading.selection);
      if (is_watch_history(*report)) {
        fail("{} {}", word, kHistoryHasNoTimeline);
      }
      Analysis analysis = analyze(*report, {.range = reading.range, .limit = reading.limit});
      runs->push_back(summarize_run(*report, std::move(analysis), reading.key, reading.limit));
      sides.parts.insert(runs->back().analysis.part);
      sides.has_excerpt |= !read_excerpt(*report).value_or("").empty();
    }
  }
  return sides;
}

Selection shared_steps(const Sides& sides) {
  int64_t first = 1;
  int64_t last = INT64_MAX;
  for (const auto* runs : {&sides.before, &sides.after}) {
    for (const RunSummary& run : *runs) {
      const std::optional<Steps>& steps = run.analysis.steps;
      first = std::max(first, steps ? steps->steps.front().id : 1);
      last = std::min(last, steps ? steps->steps.back().id : 0);
    }
  }
  if (last < first) {
    fail(
        "an excerpt has no step that all the other runs have. Compare the reports, or exports made "
        "with --whole.");
  }
  return {.steps = text("{}:{}", first, last)};
}

struct Gate {
  int status = 0;
  std::string reason;  // Empty where the change is within the limit.
};

Gate judge(std::span<const RunSummary> before, std::span<const RunSummary> after,
           const TimeChange& verdict, const std::string& limit, bool lacks_steps) {
  if (lacks_steps) {
    return {1,
            "the gate cannot judge a run by an excerpt. Give the report or an export made with "
            "--whole, or choose steps that the excerpt has with --steps."};
  }
  if (is_spoilt(before, after)) {
    return {
        1, "the gate cannot judge a run that failed, was cut or did no GPU work. Record it again."};
  }
  if (are_unrelated(before, after)) {
    return {1, "the gate cannot judge two different programs. Name two reports of the same one."};
  }
  if (verdict.change <= parse_limit(limit)) {
    return {};
  }
  const bool trips = verdict.outcome == Outcome::kSlower;
  return {trips ? kGateTripped : 0,
          text("{} changed by {}, which is above the limit of {}{}.", verdict.what,
               format_change(verdict.change), limit,
               trips ? "" : " but within the noise, so the gate stays open")};
}

std::string gate_sentence(const Gate& gate, const std::string& limit) {
  return text("{}: {}", gate.status == 0 ? "Passed" : "Failed",
              gate.reason.empty() ? text("it is not slower by more than {}.", limit) : gate.reason);
}

int run_diff(Options& options) {
  Words words;
  Reading reading;
  std::string format = "text";
  std::string limit;
  std::string by;
  options.values("reports", words, "BEFORE AFTER; by default the last two reports here");
  options.value("--range", reading.range, "Compare only this NVTX range");
  options.choice("--by", by, Words(kBreakdownKeys.begin(), kBreakdownKeys.end()),
                 "Compare one step by these rows of `breakdown`");
  options.value("--fail-above", limit,
                "Exit with status 3 if AFTER is slower by more than this, such as 5%");
  declare_analysis_limit(options, reading.limit);
  options.choice("-f,--format", format, {"text", "markdown", "csv", "json"}, "Output format");
  declare_selection(options, reading.selection);
  options.examples(
      "  warpglass diff\n"
      "  warpglass diff --fail-above 5% main.warpglass branch.warpglass\n"
      "  warpglass diff --format markdown main branch       # a comment for a pull request\n"
      "  warpglass diff old1 old2 old3 vs new1 new2 new3    # repeated runs\n"
      "  warpglass diff old/ new/                           # the same, from two folders");
  options.parse();
  check_analysis_limit(reading.limit);
  const bool has_gate = options.was_given("--fail-above");
  if (has_gate) {
    parse_limit(limit);
  }
  reading.key = by.empty() ? std::nullopt : std::optional(breakdown_key(by));
  const ComparisonLayout layout =
      reading.key ? ComparisonLayout{kRowsOfOneTable, true} : ComparisonLayout();
  const auto [before, after] = split_sides(words);
  Sides sides = summarize(before, after, reading);
  // Unless the user chose just what it has, an excerpt decides which steps are compared.
  const bool lacks_steps =
      sides.has_excerpt && (reading.selection.is_whole() || sides.parts.size() > 1);
  if (lacks_steps && sides.parts.size() > 1) {
    reading.selection = shared_steps(sides);
    sides = summarize(before, after, reading);
  }
  Comparison comparison = compare_runs(sides.before, sides.after);
  if (lacks_steps) {
    comparison.caveats.push_back(
        text("One of the files is an excerpt, so this compares only {}.", *sides.parts.begin()));
  }
  const Gate gate =
      has_gate ? judge(sides.before, sides.after, comparison.verdict, limit, lacks_steps) : Gate();
  write_formatted(
      stdout, format,
      format == "json"  ? comparison_json(comparison).document()
      : format == "csv" ? table_csv(comparison_table(comparison))
      : format == "markdown"
          ? comparison_markdown(comparison, layout, has_gate ? gate_sentence(gate, limit) : "")
          : comparison_text(comparison, Style(stdout), layout));
  if (!gate.reason.empty()) {
    std::fflush(stdout);
    notice("{}", gate.reason);
  }
  return gate.status;
}

const Command kDiff("diff", Command::kRead, "Compare two reports, or two sets of runs", run_diff);

}  // namespace
}  // namespace warpglass
