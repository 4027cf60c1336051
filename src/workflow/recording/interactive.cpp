#include "workflow/recording/interactive.hpp"

#include <set>

#include "base/error.hpp"
#include "base/words.hpp"
#include "record/stepping/prompt.hpp"
#include "report/ingest/ingest.hpp"

namespace warpglass {

Recorded record_interactively(CounterRequest request, RecordingPlan plan, ReportOutput output,
                              const ShowMeasured& show) {
  if (request.replay_mode == "application" || request.count != 0 || request.skip != 0) {
    fail<UsageError>(
        "--interactive chooses launches at its prompt, in one run. Leave out -c, -s and "
        "--replay-mode application.");
  }
  // With a count, each chosen launch is measured by itself.
  request.count = INT32_MAX;
  // Whoever asks for this very launch asks for its replay.
  request.replay_mode = request.replay_mode == "auto" ? "kernel" : request.replay_mode;
  request.ends_program = false;
  request.shows_progress = false;
  plan_counters(request, plan);

  Path journal;
  output.on_journal = [&](const Path& path) { journal = path; };
  std::set<std::string> told;
  const auto show_from_journal = [&](const std::vector<std::string>& ids) {
    const ScratchFolder folder;
    const Path path = folder.path() / "so-far.warpglass";
    ReportWriter writer;
    ingest_journal(journal, writer, [] { return ""; });
    writer.finish(path);
    const Report report(path);
    for (const Row& row : report.query("SELECT text FROM notices").rows) {
      if (told.insert(as_text(row[0])).second) {
        notice("{}", printable(as_text(row[0])));
      }
    }
    show(report, ids);
  };
  bool has_quit = false;
  plan_stepping(plan, {show_from_journal, [&] { has_quit = true; }});
  Recorded recorded = record_reports(plan, output);
  recorded.end.was_shut_down = has_quit;
  return recorded;
}

}  // namespace warpglass
