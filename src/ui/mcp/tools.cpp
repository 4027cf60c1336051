// Each tool asks a command, and keeps of its JSON what an agent needs. Nothing is worked out here.
#include <algorithm>

#include "analysis/memory/owners.hpp"
#include "analysis/operators/breakdown.hpp"
#include "base/error.hpp"
#include "base/kernel_names.hpp"
#include "base/projections.hpp"
#include "journal/journal_file.hpp"
#include "report/kernels/display_name.hpp"
#include "report/store/report.hpp"
#include "report/store/schema.hpp"
#include "ui/mcp/tool.hpp"
#include "ui/server/console.hpp"
#include "ui/server/file_version.hpp"
#include "workflow/recording/report_name.hpp"

namespace warpglass {
namespace {

// The head of a reply, tidied, and the list that is paged.
Document reply_of(const Document& head, const char* key, Document rows) {
  Document reply = tidy(head);
  reply[key] = std::move(rows);
  return reply;
}

std::string kernel_label(const std::string& name) {
  return display_name(name, short_kernel_name(name));
}

Document list_reports(ToolCall& call) {
  const Path folder = call.word("folder").empty() ? "." : call.word("folder");
  const Words reports =
      vector_of(reports_in(folder), [](const Path& path) { return path.string(); });
  Document head = {{"folder", std::filesystem::canonical(folder).string()}};
  if (reports.empty()) {
    head["next"] = "Name another `folder`, or record one: warpglass diagnose -o NAME COMMAND";
  }
  return reply_of(head, "reports", reports);
}

Document report_row(const Document& name) {
  const Path path = name.get<std::string>();
  Document row = {{"report", name},
                  {"written_unix_s", version_of({path}).written_unix_ns / 1'000'000'000}};
  if (std::filesystem::is_directory(path)) {
    row["holds"] = "a job's ranks, or repeated runs";
  } else if (path.extension() == kJournalSuffix) {
    row["holds"] = "the journal of a recording that is running or was cut";
  } else if (!looks_like_report(path)) {
    row["holds"] = "a trace, which is converted when it is first read";
  } else {
    try {
      // In another process, which a damaged file may end.
      const Document reply = Document::parse(ask_console(
          path,
          "SELECT string_agg(DISTINCT kind, ', ' ORDER BY kind), arg_min(command, id) FROM runs",
          {}, [] { return false; }));
      const Document& runs = reply.at("table").at("rows").at(0);
      row["holds"] = runs.at(0);
      row["command"] = runs.at(1);
    } catch (const Error& error) {
      row["error"] = error.what();
    }
  }
  return tidy(row);
}

Document findings_of(const Document& analysis, Document head = Document::object()) {
  head.update(pick(analysis, {"command", "part", "verdict", "time_of", "time_ns", "floor_ns",
                              "caveats", "measuring_command"}));
  return reply_of(head, "findings", analysis.at("findings"));
}

Document findings(ToolCall& call) { return findings_of(call.read({"analyze", "--brief"})); }

Document finding_row(const Document& finding) {
  Document row =
      pick(finding, {"rule", "title", "location", "kernel", "detail", "advice", "gain",
                     "time_after_ns", "speedup", "speedup_low", "speedup_high", "assumes"});
  if (finding.value("changes_results", false)) {
    row["changes_results"] = true;
  }
  return tidy(row);
}

Document what_if(ToolCall& call) {
  const Document analysis = call.read({"analyze", "--brief"});
  return reply_of(pick(analysis, {"time_of", "time_ns", "caveats"}), "answers",
                  analysis.at("what_if"));
}

Document answer_row(const Document& answer) {
  return tidy(pick(answer, {"question", "gain", "time_after_ns", "speedup", "assumes"}));
}

Document breakdown(ToolCall& call) {
  // With every key, a page has room for the top of each.
  const Document account =
      call.read({"breakdown", call.word("by").empty() ? "--top=2" : "--top=0"});
  Document rows = account.at("rows");
  if (call.word("by").empty()) {
    std::erase_if(rows.get_ref<Document::array_t&>(),
                  [](const Document& row) { return row.at("kind") != "named"; });
  }
  return reply_of(pick(account, {"steps", "sort", "other_sorts", "step_ns", "idle_ns",
                                 "unprofiled_step_ns", "mfu", "caveats"}),
                  "rows", std::move(rows));
}

Document breakdown_row(const Document& row) {
  return tidy(pick(row, {"by", "name", "time_ns", "share", "launches", "share_of_peak", "bound",
                         "file", "line"}));
}

Document memory(ToolCall& call) {
  Document use = call.read({"memory", call.word("by").empty() ? "--top=3" : "--top=0"});
  Document owners = std::exchange(use.at("peak").at("owners"), {});
  use["finding"] = pick(use["finding"], {"rule", "title", "location", "detail", "advice"});
  return reply_of(pick(use, {"pid", "device", "gpu_bytes", "peak", "peak_step", "steady_peak_bytes",
                             "growth", "out_of_memory", "finding"}),
                  "owners", std::move(owners));
}

Document kernels(ToolCall& call) {
  const Document analysis = call.read({"analyze"});
  return reply_of(pick(analysis, {"steady_ns"}), "kernels", analysis.at("kernels"));
}

Document kernel_row(const Document& kernel) {
  Document row = {
      {"kernel", display_name(kernel.value("name", ""), kernel.value("short_name", ""))}};
  row.update(pick(kernel, {"class", "launches", "total_ns", "floor_ns", "bound"}));
  return tidy(row);
}

Document launch_of(const Document& kernel) {
  Document launch = {{"kernel", kernel_label(kernel.at("name"))}};
  launch.update(pick(kernel, {"id", "grid", "block", "launches", "duration_ns", "bound",
                              "is_estimated", "warnings"}));
  return launch;
}

Document section_of(const Document& section) {
  Document shown = pick(section, {"id"});
  for (const Document& value : section.at("values")) {
    shown["values"].push_back(pick(value, {"label", "value", "unit", "caveat"}));
  }
  for (const Document& table : section.at("tables")) {
    shown["tables"].push_back(pick(table, {"title", "rows"}));
  }
  return shown;
}

Document kernel_details(ToolCall& call) {
  const bool has_section = !call.word("section").empty();
  // Each takes milliseconds to explain, and a report may have thousands.
  const Document measured = call.read({"details", "--top=40"});
  Document rows = Document::array();
  for (const Document& kernel : measured.at("kernels")) {
    Document& row = rows.emplace_back(launch_of(kernel));
    for (const Document& section : kernel.at("sections")) {
      row["sections"].push_back(has_section ? section_of(section) : section.at("id"));
    }
    if (has_section) {
      continue;
    }
    row.update(pick(kernel, {"summary", "outlook"}));
    for (const Document& finding : kernel.at("findings")) {
      row["findings"].push_back(pick(finding, {"rule", "location", "detail", "advice", "speedup"}));
    }
  }
  return {{"measurements", std::move(rows)}};
}

Document hot_lines(ToolCall& call) {
  const Document measured = call.read({"details", "--page=source", "--top=1"});
  const Document& kernel = measured.at("kernels").at(0);
  const bool by_line = !kernel.at("lines").empty() && !call.arguments.value("sass", false);
  Document::array_t places = kernel.at(by_line ? "lines" : "instructions");
  const auto samples = [](const Document& place) { return place.at("samples").get<double>(); };
  const double all_samples = sum_of(kernel.at("instructions"), samples);
  std::erase_if(places,
                [&](const Document& place) { return all_samples > 0 && samples(place) == 0; });
  std::ranges::stable_sort(places, std::greater(), samples);
  for (Document& place : places) {
    place["share"] = all_samples > 0 ? Document(samples(place) / all_samples) : Document();
  }
  Document head = launch_of(kernel);
  head.update(pick(kernel, {"hint", "has_estimated_counts", "has_estimated_samples"}));
  return reply_of(head, "places", std::move(places));
}

Document place_row(const Document& place) {
  constexpr size_t kStallsShown = 2;
  Document row = pick(place, {"file", "line", "text", "location", "pc_offset", "sass", "share",
                              "stalls", "executions", "unknown"});
  if (auto& stalls = row["stalls"].get_ref<Document::array_t&>(); stalls.size() > kStallsShown) {
    stalls.resize(kStallsShown);
  }
  for (const char* waste :
       {"excess_sectors", "excess_wavefronts", "local_sectors", "colliding_atomics"}) {
    if (place.at(waste) > 0) {
      row[waste] = place[waste];
    }
  }
  return tidy(row);
}

// Calls and ranges are left out, since they hold the time of the others once more.
std::string most_changed_table(const Document& comparison) {
  return std::ranges::max({"kernels", "copies", "idle"}, {}, [&](const char* table) {
    const Document rows = comparison.value(table, Document::array());
    return rows.empty() ? 0 : std::abs(rows.front().at("Change (ns)").get<double>());
  });
}

Document diff(ToolCall& call) {
  if (!call.word("by").empty() && !call.word("table").empty()) {
    fail("give `by` or `table`, not both.");
  }
  const Document comparison = call.read({"diff"}, {"before", "after"});
  Document head = pick(comparison, {"verdict", "sentences", "caveats"});
  for (const Document& finding : comparison.at("findings")) {
    head["findings"].push_back(pick(finding, {"rule", "title", "state"}));
  }
  const std::string table = call.word("by").empty()
                                ? call.arguments.value("table", most_changed_table(comparison))
                                : "by_" + call.word("by");
  head["table"] = table;
  return reply_of(head, "changes", comparison.value(table, Document::array()));
}

Document sql(ToolCall& call) {
  const Path report =
      call.run({kReportFileArgument, call.reports.argument_for(call.word("report"))});
  Document result;
  try {
    result = Document::parse(ask_console(report, call.word("sql"), {}, call.is_abandoned));
  } catch (const Error& error) {
    fail(
        "{} Send one statement that reads. SHOW TABLES lists the views, and DESCRIBE their "
        "columns.",
        error.what());
  }
  Document& table = result.at("table");
  if (result.at("cut")) {
    call.notices.push_back(text("only the first {} rows can be paged. Aggregate, or use OFFSET.",
                                table.at("rows").size()));
  }
  Document names = Document::array();
  for (const Document& column : table.at("columns")) {
    names.push_back(with_plain_texts(column.at("name")));
  }
  return {{"columns", std::move(names)}, {"rows", std::move(table.at("rows"))}};
}

// Its values are exact, and each keeps its place.
Document sql_row(const Document& row) { return with_plain_texts(row); }

Document explain(ToolCall& call) {
  const std::string term = call.word("term");
  Words words = {"explain"};
  if (!term.empty()) {
    // Hyphens mean nothing in a term, and would make an option of it.
    words.push_back(term.starts_with('-') ? ' ' + term : term);
  }
  Document entries = call.read(words, {});
  for (Document& entry : entries) {
    entry = term.empty() ? pick(entry, {"term", "kind"}) : entry;
  }
  return {{"terms", std::move(entries)}};
}

Words last_lines(std::string_view output, size_t count) {
  constexpr size_t kBytesForLine = 150;
  const Words lines =
      split(output.substr(output.size() - std::min(output.size(), count * kBytesForLine)), '\n');
  return {lines.end() - std::min<ptrdiff_t>(std::ssize(lines), count), lines.end()};
}

// What to do about a recording that was stopped before it gave findings.
std::string advice_on_remains(const std::string& report, const FileVersion& replaced) {
  const std::string journal = report + std::string(kJournalSuffix);
  const bool is_written = std::filesystem::exists(report) && version_of({report}) != replaced;
  return is_written || std::filesystem::exists(journal)
             ? text("Call `findings` on {}.", is_written ? report : journal)
             : "It left no report.";
}

Document record(ToolCall& call) {
  constexpr size_t kKeptBytes = 4'000'000;  // The findings come at the end of the program's output.
  constexpr int64_t kDefaultSeconds = 600;
  constexpr size_t kLinesOfSuccess = 5;
  constexpr size_t kLinesOfFailure = 20;
  const bool overwrites = call.arguments.value("overwrite", false);
  const std::string name = call.word("output");
  const Path wanted = without_report_suffix(name) + std::string(kReportSuffix);
  if (!name.empty() && !overwrites && std::filesystem::exists(wanted)) {
    fail("{} exists. Give another `output`, or set `overwrite`.", wanted.string());
  }
  const std::string report = name.empty() ? ClaimedName("", false).report() : wanted;
  Words words = call.with_options({"diagnose", "--brief", "--output=" + literal_pattern(report)});
  words.emplace_back("--");
  std::ranges::copy(call.arguments.at("command").get<Words>(), std::back_inserter(words));
  const std::chrono::seconds limit(call.arguments.value("timeout_s", kDefaultSeconds));
  const FileVersion replaced = version_of({report});
  const ChildEnd end =
      run_child(words, call.reports.conversions(), {kKeptBytes, limit}, call.is_abandoned);
  const std::string stop =
      text("the program was stopped after {} s. `timeout_s` gives it longer.", limit.count());

  const size_t start = std::min(end.output.rfind("{\n \"schema\""), end.output.size());
  const Document analysis = Document::parse(end.output.substr(start), nullptr, false);
  if (!analysis.contains("findings")) {
    const std::string errors = join(last_lines(end.errors, kLinesOfSuccess), " ");
    if (end.was_stopped) {
      fail("{} {} {}", stop, errors, advice_on_remains(report, replaced));
    }
    fail("{} There are no findings. Mend the cause, and record again.", errors);
  }
  if (end.was_stopped) {
    call.notices.push_back(stop);
  }
  const size_t lines = end.status == 0 ? kLinesOfSuccess : kLinesOfFailure;
  return findings_of(analysis, {{"report", report},
                                {"exit_status", end.status},
                                {"stdout_tail", last_lines(end.output.substr(0, start), lines)},
                                {"stderr_tail", last_lines(end.errors, lines)}});
}

ToolParameter required(ToolParameter parameter) {
  parameter.is_required = true;
  return parameter;
}

std::vector<Tool> make_tools() {
  using enum ToolParameter::Type;
  const ToolParameter report{"report",
                             "A report, a trace or a job's folder. By default the newest"};
  const ToolParameter steps{"steps", "Only these: steady, N or N:M", "--steps"};
  const ToolParameter time{"time", "Only START:END, in seconds", "--time"};
  const ToolParameter range{"range", "Only this NVTX range", "--range"};
  const ToolParameter by{"by", "", "--by", kText,
                         Words(kBreakdownKeys.begin(), kBreakdownKeys.end())};
  const ToolParameter kernel{"kernel", "As another reply gave it, or regex:PATTERN",
                             "--kernel-name"};
  const ToolParameter id{"id", "Only this measurement", "--id", kCount};

  std::vector<ToolParameter> of_breakdown = {report, by};
  for (const std::string_view key : kBreakdownKeys) {
    of_breakdown.push_back({std::string(key), "", text("--{}", key)});
  }
  of_breakdown.insert(of_breakdown.end(),
                      {{"depth", "Fold modules below this depth", "--depth", kCount},
                       {"sort", "Steps of this sort, such as prefill", "--sort"},
                       steps,
                       time});

  return {
      {.name = "findings",
       .description = "Start here. Why a CUDA program is slow: each cause with its file and line, "
                      "the fix, and the predicted time after it. The largest gain comes first.",
       .parameters = {report, range, steps, time},
       .answer = findings,
       .paged = "findings",
       .rows = 3,
       .shape = finding_row},
      {.name = "diff",
       .description = "Confirm a fix: whether `after` is faster than `before` beyond the noise, "
                      "which findings are fixed or new, and what changed most.",
       .parameters = {required({"before", "a report, or a folder of repeated runs"}),
                      required({"after", "the report or folder to compare with it"}),
                      {"table",
                       "By default, where the GPU's time changed most",
                       "",
                       kText,
                       {"kernels", "idle", "copies", "calls", "ranges", "counters"}},
                      by,
                      range,
                      steps,
                      time},
       .answer = diff,
       .paged = "changes",
       .rows = 3},
      {.name = "list_reports",
       .description = "The reports and traces in a folder, the newest first.",
       .parameters = {{"folder", "By default the server's own"}},
       .answer = list_reports,
       .paged = "reports",
       .shape = report_row},
      {.name = "breakdown",
       .description = "Where one steady step's time goes: the top of each key, or all rows `by` "
                      "one. Give a row's name as the argument of its key to look inside it.",
       .parameters = of_breakdown,
       .answer = breakdown,
       .paged = "rows",
       .rows = 15,
       .shape = breakdown_row},
      {.name = "memory",
       .description = "GPU memory: the peak, who holds it, what grows, and what ran out.",
       .parameters = {report,
                      {"by", "", "--by", kText, Words(kMemoryKeys.begin(), kMemoryKeys.end())},
                      {"pid", "", "--pid", kCount},
                      {"device", "", "--device", kCount},
                      steps,
                      time},
       .answer = memory,
       .paged = "owners",
       .rows = 15},
      {.name = "kernels",
       .description =
           "The steady state's kernels by time, each with the floor that its work allows.",
       .parameters = {report, range, steps, time},
       .answer = kernels,
       .paged = "kernels",
       .shape = kernel_row},
      {.name = "kernel_details",
       .description = "What limits a kernel, from its counters or code, and what a fix gains.",
       .parameters = {report,
                      kernel,
                      id,
                      {"section", "Give the values of this one of its `sections`", "--section"}},
       .answer = kernel_details,
       .paged = "measurements",
       .rows = 2},
      {.name = "hot_lines",
       .description =
           "A kernel's source lines by share of its time, with their stalls and wasted "
           "memory traffic. Of several measurements, it takes the one with the most time.",
       .parameters = {report, kernel, id, {"sass", "Instructions in place of lines", "", kTruth}},
       .answer = hot_lines,
       .paged = "places",
       .rows = 5,
       .shape = place_row},
      {.name = "what_if",
       .description = "Predict the gain of changes before making them: each alone, then all.",
       .parameters = {report,
                      required({"questions",
                                "kernel:NAME=2x, range:NAME=2x, function:NAME=2x, no-waits, "
                                "pinned-copies, graph, overlap or no-allocations",
                                "--what-if", kTexts}),
                      range, steps, time},
       .answer = what_if,
       .paged = "answers",
       .shape = answer_row},
      {.name = "sql",
       .description = "Read-only DuckDB SQL on views such as kernels, api_calls, ranges, operators "
                      "and steps. SHOW TABLES lists them, and DESCRIBE gives their columns.",
       .parameters = {report, required({"sql", "one statement"})},
       .answer = sql,
       .paged = "rows",
       .rows = 50,
       .shape = sql_row},
      {.name = "explain",
       .description = "Define a rule, idle cause, stall reason or metric. With no term, list them.",
       .parameters = {{"term"}},
       .answer = explain,
       .paged = "terms",
       .rows = 50},
      {.name = "record",
       .description = "Run a program once under the profiler, write a report, and give its first "
                      "findings. `findings` pages them all.",
       .parameters = {required(
                          {"command", "the program and its arguments, with no shell", "", kTexts}),
                      {"output", "The report's name. By default reportN"},
                      {"overwrite", "Replace a report of that name", "--force-overwrite", kTruth},
                      {"timeout_s", "Stop the program after this; 600 by default", "", kPositive},
                      {"delay_s", "Start recording after this", "--delay", kCount},
                      range},
       .answer = record,
       .paged = "findings",
       .rows = 3,
       .shape = finding_row,
       .runs_programs = true},
  };
}

}  // namespace

const std::vector<Tool>& all_tools() {
  static const std::vector<Tool> tools = make_tools();
  return tools;
}

}  // namespace warpglass
