#include "cli/interactive.hpp"

#include <thread>

#include "base/error.hpp"
#include "ingest/ingest.hpp"
#include "report/report.hpp"
#include "stepping/prompt.hpp"

namespace warpglass {
namespace {

// The program stands still, and the recorder writes its journal ten times a second.
constexpr auto kJournalLag = std::chrono::milliseconds(300);

// From a report of the journal so far.
void show_newest(const Path& journal, const PageFlags& pages, const Words& section_folders) {
  std::this_thread::sleep_for(kJournalLag);
  const ScratchFolder folder;
  const Path path = folder.path() / "so-far.warpglass";
  ReportWriter writer;
  ingest_journal(journal, writer, [] { return ""; });
  writer.finish(path);
  const Report report(path);
  for (const Row& row : report.query("SELECT text FROM notices").rows) {
    notice("{}", printable(as_text(row[0])));
  }
  const std::vector<KernelDetails> kernels =
      read_shown_kernels(report, {.section_folders = section_folders});
  fmt::print("{}", pages.render(std::span(kernels).last(1), Style(stdout)));
}

}  // namespace

void plan_interactive(CounterRequest request, const PageFlags& pages, RecordingPlan& plan,
                      ReportOutput& output) {
  if (request.replay_mode == "application" || request.count != 0 || request.skip != 0) {
    fail<UsageError>(
        "--interactive chooses launches at its prompt, in one run. Leave out -c, -s and "
        "--replay-mode application.");
  }
  // With a count, each chosen launch is measured by itself.
  request.count = INT32_MAX;
  request.ends_program = false;
  plan_counters(request, plan);
  const auto journal = std::make_shared<Path>();
  output.on_journal = [journal](const Path& path) { *journal = path; };
  plan_stepping(plan, [journal, pages, folders = request.metrics.section_folders] {
    show_newest(*journal, pages, folders);
  });
}

}  // namespace warpglass
