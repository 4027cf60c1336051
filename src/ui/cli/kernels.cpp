#include <unistd.h>

#include <algorithm>

#include "analysis/compare/comparison.hpp"
#include "analysis/stats/overview.hpp"
#include "base/error.hpp"
#include "base/words.hpp"
#include "journal/counter_records.hpp"
#include "ui/cli/capture_options.hpp"
#include "ui/cli/command.hpp"
#include "ui/cli/imported_kernels.hpp"
#include "ui/cli/kernel_pages.hpp"
#include "ui/cli/ncu_options.hpp"
#include "ui/text/comparison_text.hpp"
#include "ui/text/tables.hpp"
#include "ui/text/terminal_output.hpp"
#include "workflow/counters/local_chip.hpp"
#include "workflow/counters/recording_plan.hpp"
#include "workflow/jobs/report_argument.hpp"
#include "workflow/recording/interactive.hpp"
#include "workflow/recording/report_name.hpp"

namespace warpglass {
namespace {

struct KernelsFlags {
  CaptureOptions capture;
  CounterRequest request;
  NcuOptions ncu;
  PageFlags pages;
  std::string cache_control = "none";
  std::string clock_control = "none";
  std::string baseline;
  std::string imported;
  std::string log_file;
  bool has_no_counters = false;
  bool uses_nvtx = false;
  bool is_interactive = false;
  bool lists_sets = false;
  bool lists_sections = false;
  bool lists_metrics = false;
};

void declare_choices(Options& options, KernelsFlags& flags) {
  CounterRequest& request = flags.request;
  options.list("--set", request.metrics.sets, "basic (the default), detailed, full or roofline");
  options.list("--section", request.metrics.sections, "Sections to measure");
  options.list("--metrics", request.metrics.metrics, "Metrics to measure: names, or regex:PATTERN");
  options.flag("--no-counters", flags.has_no_counters,
               "Explain kernels from their code, as where counters are refused");
  flags.capture.declare_sharing(options);
  options.values("--section-folder", request.metrics.section_folders,
                 "A folder of your own sections");
  options.value("-k,--kernel-name", request.name, "Only kernels of this name, or regex:PATTERN");
  options.choice("--kernel-name-base", request.name_base, {"function", "demangled", "mangled"},
                 "Which form of the name -k matches");
  options.value("-s,--launch-skip", request.skip, "Skip this many matching launches");
  options.value("-c,--launch-count", request.count,
                "Measure this many launches, instead of one of each kernel and configuration");
  options.boolean("--kill", request.ends_program, "End the program once -c launches are measured");
  options.flag("--nvtx", flags.uses_nvtx, "Accepted; NVTX ranges are always followed");
  options.values("--nvtx-include", request.included_ranges,
                 "Only launches in this range: [DOMAIN@]OUTER/INNER/");
  options.values("--nvtx-exclude", request.excluded_ranges, "No launches in this range");
  options.boolean("--profile-from-start", request.starts_on, "With no, wait for cudaProfilerStart");
  options.list("--devices", request.devices, "Only launches on these devices");
  options.choice(
      "--replay-mode", request.replay_mode, {"auto", "kernel", "spread", "application"},
      "Get the passes from a kernel's repeats (auto, spread), from replays of a launch, or from "
      "reruns of the program");
  options.choice("--cache-control", flags.cache_control, {"none", "all"},
                 "With all, empty L2 before each pass");
  options.choice("--clock-control", flags.clock_control, {"none", "base", "boost", "reset"},
                 "Accepted; clocks are recorded and never changed");
}

void declare(Options& options, KernelsFlags& flags) {
  options.program(flags.capture.command);
  options.value("-o,--export,--output", flags.capture.output,
                "The report's name; %p is the pid, %h the host, %i a number, %q{VAR} a variable");
  options.flag("-f,--force-overwrite", flags.capture.overwrites, "Replace a report of that name");
  options.values("-e,--env-var", flags.capture.variables, "Set A=B,C=D for the program");
  declare_choices(options, flags);
  flags.ncu.declare(options, flags.request);
  flags.pages.declare(options, "--format");
  options.flag("--interactive", flags.is_interactive,
               "Step through the program, and measure the launches that you choose");
  options.value("--baseline", flags.baseline, "Print what changed since this report");
  options.value("--log-file", flags.log_file, "Write the results to this file, named as with -o");
  options.value("-i,--import", flags.imported, "Show this report, and run nothing");
  options.flag("--list-sets", flags.lists_sets, "List the sets");
  options.flag("--list-sections", flags.lists_sections, "List the sections");
  options.flag("--query-metrics", flags.lists_metrics, "List a chip's metrics");
  options.value("--chip,--chips", flags.request.chip, "The chip to list or check metrics for");
  options.examples(
      "  warpglass kernels ./app\n"
      "  warpglass kernels --set full -k regex:gemm -o gemm python train.py\n"
      "  warpglass kernels --set full --baseline gemm -k regex:gemm python train.py");
}

void print_results(const KernelsFlags& flags,
                   const std::function<std::string(const Style&)>& render) {
  const std::string& name = flags.log_file;
  const bool is_file = !name.empty() && name != "stdout" && name != "stderr";
  const std::unique_ptr<FILE, int (*)(FILE*)> out(is_file ? std::fopen(name.c_str(), "we")
                                                  : name == "stderr" ? stderr
                                                                     : stdout,
                                                  is_file ? std::fclose : std::fflush);
  if (!out) {
    fail("cannot write {}: {}. The report is safe.", name, system_error_text());
  }
  write_formatted(out.get(), flags.pages.csv ? "csv" : flags.pages.format,
                  render(Style(out.get())));
}

// The remarks that many kernels share are said once.
void print_remarks(const Report& report) {
  Words remarks = remark_sentences(read_remarks(report));
  const Table caveats = report.query(
      "SELECT count(DISTINCT kernel_id), caveat FROM kernel_metrics WHERE caveat IS NOT NULL "
      "GROUP BY caveat");
  for (const Row& row : caveats.rows) {
    remarks.push_back(
        text("{} of the kernels: some metrics are {}.", as_integer(row[0]), as_text(row[1])));
  }
  const Table refusals = report.query(
      "SELECT short_name, caveat FROM estimated_metrics JOIN kernels ON id = kernel_id "
      "WHERE starts_with(caveat, $1) ORDER BY id",
      {std::string(kNotSteppedCaveat)});
  for (const Row& row : refusals.rows) {
    remarks.push_back(text("{}: {}.", as_text(row[0]), as_text(row[1])));
  }
  for (const std::string& remark : remarks) {
    fmt::print(stderr, "{}", wrap(printable(remark), "Note: "));
  }
}

// With no ids, all of them. Metrics that were asked for alone are shown alone.
std::vector<KernelDetails> read_measured(const Report& report, const MetricRequest& asked,
                                         const Words& ids) {
  std::vector<KernelDetails> kernels =
      read_shown_kernels(report, {.ids = ids, .section_folders = asked.section_folders});
  for (KernelDetails& details : kernels) {
    if (!asked.metrics.empty() && asked.sets.empty() && asked.sections.empty()) {
      std::erase_if(details.sections,
                    [](const Section& section) { return section.id != "NamedMetrics"; });
    }
  }
  return kernels;
}

std::string baseline_changes(const Report& baseline, const Report& report,
                             const std::string& format) {
  const Table changes = compare_measured_kernels(baseline, report);
  return format == "markdown" ? '\n' + render_table(named_once(changes), format)
                              : counter_changes_text(changes);
}

void print_closing(const Report& report, const KernelsFlags& flags, bool prints_page,
                   const Report* baseline) {
  const Table modes = report.query(
      "SELECT count(*), replay_mode FROM measurements GROUP BY replay_mode ORDER BY replay_mode");
  if (modes.rows.empty()) {
    print_remarks(report);
    return;
  }
  Words counts;
  counts.reserve(modes.rows.size());
  for (const Row& row : modes.rows) {
    counts.push_back(
        text("{} {}", format_counted(as_integer(row[0]), "kernel"),
             is_known(row[1]) ? text("in {} mode", as_text(row[1])) : "with no counters"));
  }
  const std::vector<KernelDetails> kernels = read_measured(report, flags.request.metrics, {});
  const Style style(stderr);
  fmt::print(stderr, "\n{}\n{}\n",
             style.bold(text("{} · {}", printable(kernels.front().kernel.device_name),
                             join(counts, " · "))),
             ranking_text(kernels, style));
  print_remarks(report);
  fmt::print(stderr, "Look closer: warpglass details {}\n", path_for_user(report.path()));
  if (prints_page || baseline != nullptr) {
    print_results(flags, [&](const Style& results) {
      return (prints_page ? flags.pages.render(kernels, results) : "") +
             (baseline != nullptr ? baseline_changes(*baseline, report, flags.pages.format) : "");
    });
  }
}

int list(const KernelsFlags& flags) {
  const auto sections = load_sections(flags.request.metrics.section_folders);
  const Table table = flags.lists_sets ? list_sets(sections)
                      : flags.lists_sections
                          ? list_sections(sections)
                          : list_metrics(ChipMetrics(given_or_local_chip(flags.request.chip)), "");
  fmt::print("{}", render_table(table, flags.pages.csv ? "csv" : flags.pages.format));
  return 0;
}

int show_imported(const Options& options, const KernelsFlags& flags) {
  const auto kernels = read_imported_kernels(flags.imported, options, flags.request, flags.capture);
  print_results(flags, [&](const Style& style) { return flags.pages.render(kernels, style); });
  return 0;
}

Recorded record_launches(const KernelsFlags& flags, RecordingPlan& plan) {
  if (!flags.is_interactive) {
    plan_counters(flags.request, plan);
    return record_reports(plan, flags.capture.make_output());
  }
  return record_interactively(flags.request, plan, flags.capture.make_output(),
                              [&](const Report& report, const Words& ids) {
                                const auto kernels =
                                    read_measured(report, flags.request.metrics, ids);
                                fmt::print("{}", flags.pages.render(kernels, Style(stdout)));
                              });
}

int run_kernels(Options& options) {
  KernelsFlags flags;
  declare(options, flags);
  options.parse();
  if (flags.lists_sets || flags.lists_sections || flags.lists_metrics) {
    return list(flags);
  }
  // A bad name must not cost a run.
  flags.log_file = expand_name(flags.log_file, getpid(), 1);
  flags.ncu.translate(flags.request, !flags.imported.empty());
  if (!flags.imported.empty()) {
    return show_imported(options, flags);
  }
  if (flags.clock_control != "none") {
    notice("--clock-control has no effect: clocks are recorded and never changed.");
  }
  CounterRequest& request = flags.request;
  request.flushes_cache = flags.cache_control == "all";
  request.uses_counters = !flags.has_no_counters;
  if (request.ends_program && (request.count == 0 || request.replay_mode == "application")) {
    notice("--kill has no effect without -c, or in application mode.");
  }
  RecordingPlan plan = flags.capture.make_plan({});
  // Opened first, since the new report may replace it.
  const std::unique_ptr<Report> baseline =
      flags.baseline.empty() ? nullptr : open_report(flags.baseline);
  const bool asks_for_page = options.was_given("--page") || options.was_given("--format") ||
                             flags.pages.csv || !request.metrics.metrics.empty();
  const bool prints_page = !flags.log_file.empty() || (asks_for_page && !flags.is_interactive);
  const bool needs_all = flags.is_interactive || flags.log_file.starts_with("/dev/") ||
                         flags.log_file.starts_with("/proc/");
  plan.kept_files = needs_all                 ? KeptFiles::kAll
                    : prints_page || baseline ? KeptFiles::kOutput
                                              : KeptFiles::kNone;
  const Recorded recorded = record_launches(flags, plan);
  for (const Path& path : recorded.reports) {
    print_closing(Report(path), flags, prints_page, baseline.get());
  }
  return end_like_program(recorded);
}

const Command kKernels("kernels", Command::kRecord,
                       "Measure kernels, with hardware counters or from their code", run_kernels);

}  // namespace
}  // namespace warpglass
