#include "base/error.hpp"
#include "ui/cli/analysis_output.hpp"
#include "ui/cli/command.hpp"
#include "ui/cli/selection_options.hpp"
#include "ui/text/attach_text.hpp"
#include "ui/text/job_text.hpp"
#include "ui/text/terminal_output.hpp"
#include "ui/text/watch_text.hpp"
#include "workflow/jobs/job.hpp"
#include "workflow/jobs/report_argument.hpp"

namespace warpglass {
namespace {

int run_analyze(Options& options) {
  Words paths;
  AnalysisOutput output;
  options.values("reports", paths, "A report, or a job's reports or folder; by default the newest");
  output.declare(options, "-f,--format");
  Selection selection;
  declare_selection(options, selection);
  options.examples(
      "  warpglass analyze\n"
      "  warpglass analyze --brief --format json\n"
      "  warpglass analyze --range step --format markdown train.warpglass\n"
      "  warpglass analyze --what-if kernel:gather_rows=2x     # that kernel twice as fast\n"
      "  warpglass analyze --what-if range:preprocess=4x       # its CPU and GPU work\n"
      "  warpglass analyze --what-if function:tokenize=10x     # a sampled CPU function\n"
      "  warpglass analyze --what-if no-waits --what-if graph  # each alone, then both\n"
      "  warpglass analyze --what-if pinned-copies --what-if overlap --what-if no-allocations");
  options.parse();
  output.check();
  const Job job = open_job(paths, selection);
  if (const std::optional<WatchSummary> watched = summarize_watch(*job.report)) {
    if (!output.analysis.what_if.empty() || !output.analysis.range.empty()) {
      fail("{} {}", report_name(*job.report), kHistoryHasNoTimeline);
    }
    write_formatted(stdout, output.format, render_watch(*watched, output.format, Style(stdout)));
    return 0;
  }
  if (output.format == "text" && !output.is_brief && output.analysis.what_if.empty() &&
      is_of_attach(*job.report)) {
    write_formatted(stdout, output.format,
                    attach_text(analyze_sampled_job(read_sampled_job(*job.report)),
                                report_name(*job.report), Style(stdout)));
    return 0;
  }
  Analysis result = analyze(*job.report, output.analysis);
  if (job.ranks) {
    add_job_findings(*job.ranks, result);
    if (output.is_brief) {
      result.limit = job.ranks->limit.sentence;
      std::ranges::copy(job.ranks->caveats, std::back_inserter(result.caveats));
    } else {
      output.job = job.ranks.get();
    }
  }
  output.print(result, report_name(*job.report), true, stdout);
  return 0;
}

const Command kAnalyze("analyze", Command::kRead,
                       "Say where the time goes and what fixes would save", run_analyze);

}  // namespace
}  // namespace warpglass
