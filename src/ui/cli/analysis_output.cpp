#include "ui/cli/analysis_output.hpp"

#include <algorithm>

#include "analysis/predict/what_if.hpp"
#include "base/error.hpp"
#include "ui/text/analysis_text.hpp"
#include "ui/text/job_text.hpp"
#include "ui/text/markdown.hpp"
#include "ui/text/tables.hpp"
#include "ui/text/terminal_output.hpp"
#include "workflow/recording/report_name.hpp"

namespace warpglass {

void check_analysis_limit(EventLimit limit) {
  if (limit.most_events < 1) {
    fail<UsageError>("--analysis-limit takes a number of events above 0.");
  }
}

void declare_analysis_limit(Options& options, EventLimit& limit) {
  options.value("--analysis-limit", limit.most_events,
                "Hold at most this many events in memory (a million or more), and read the rest in "
                "stretches");
}

void AnalysisOutput::declare(Options& options, const std::string& format_flag) {
  options.value("--range", analysis.range,
                "Look only at this NVTX range: NAME, DOMAIN:NAME or PREFIX*");
  options.values("--what-if", analysis.what_if, "Predict the effect of a change; see the examples");
  declare_analysis_limit(options, analysis.limit);
  options.choice(format_flag, format, {"text", "markdown", "csv", "json"}, "Output format");
  options.flag("--brief", is_brief, "Only the verdict and the findings");
}

void AnalysisOutput::check() const {
  std::ranges::for_each(analysis.what_if, check_question);
  check_analysis_limit(analysis.limit);
}

void AnalysisOutput::print(const Analysis& result, const std::string& report, bool in_full,
                           FILE* out) const {
  const Extent extent = is_brief ? Extent::kBrief : in_full ? Extent::kTables : Extent::kFindings;
  const bool shows_job = job != nullptr;
  std::string output;
  if (format == "json") {
    Json json = analysis_json(result, extent);
    if (names_report) {
      json.set("report", report);
    }
    output = (shows_job ? json.set("job", job_json(*job)) : std::move(json)).document();
  } else if (format == "csv") {
    output = table_csv(analysis_table(result));
  } else if (format == "markdown") {
    output =
        shows_job ? text("{}\nAnalysis of {}:\n\n", job_markdown(*job), markdown_text(report)) : "";
    output += analysis_markdown(result, is_brief ? Extent::kBrief : Extent::kTables);
  } else {
    output = shows_job
                 ? text("{}\nAnalysis of {}:\n\n", job_text(*job, Style(out)), printable(report))
                 : "";
    output += analysis_text(result, Style(out), extent);
    output += is_brief ? "" : text("\nLook closer: warpglass view {}\n", path_for_user(report));
  }
  write_formatted(out, format, output);
  std::fflush(out);
}

}  // namespace warpglass
