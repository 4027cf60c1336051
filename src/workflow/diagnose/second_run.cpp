#include "workflow/diagnose/second_run.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/units.hpp"
#include "base/words.hpp"
#include "nvidia/kernel_classes.hpp"
#include "report/store/report.hpp"
#include "workflow/counters/recording_plan.hpp"

namespace warpglass {
namespace {

// As the collector chooses them in a single run.
std::vector<KernelTarget> targets_for(const Report& report, const Analysis& analysis) {
  const std::vector<Interval>& steady = analysis.steady.intervals();
  const Table configurations = report.query(
      "SELECT coalesce(mangled_name, name), grid_x, grid_y, grid_z, block_x, block_y, block_z,"
      " sum(duration_ns) AS ns FROM kernels WHERE end_ns > $1 AND start_ns < $2 "
      "GROUP BY 1, 2, 3, 4, 5, 6, 7 "
      "QUALIFY count(*) OVER () <= $3 OR ns >= $4 * sum(ns) OVER () ORDER BY ns DESC",
      {steady.empty() ? 0 : steady.front().start_ns, steady.empty() ? 0 : steady.back().end_ns,
       int64_t{kMostTargets}, kLeastTargetShare});
  std::vector<KernelTarget> targets;
  for (const Row& row : configurations.rows) {
    const auto at = [&](size_t column) { return as_integer(row[column]); };
    if (targets.size() < kMostTargets && !is_collective(as_text(row[0]))) {
      targets.push_back({as_text(row[0]), {at(1), at(2), at(3)}, {at(4), at(5), at(6)}});
    }
  }
  return targets;
}

}  // namespace

SecondRun::SecondRun(RecordingPlan plan, std::string replay_mode)
    : plan_(std::move(plan)),
      replay_mode_(std::move(replay_mode)),
      input_offset_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {}

std::string SecondRun::measure(const Path& report, const Analysis& analysis) {
  std::vector<KernelTarget> targets = targets_for(Report(report), analysis);
  if (targets.empty()) {
    return "the first run launched no kernel.";
  }
  notice("running the program again, to measure {}.",
         format_counted(std::ssize(targets), "kernel"));
  lseek(STDIN_FILENO, input_offset_, SEEK_SET);
  try {
    plan_counters(
        {.metrics = {.sets = {"full"}}, .replay_mode = replay_mode_, .targets = std::move(targets)},
        plan_);
    plan_.capture.windows = 1;
    const ProgramEnd end = record_reports(plan_, {.extended = report}).end;
    if (is_known(Report(report).scalar("SELECT 1 FROM measurements WHERE passes > 0 LIMIT 1"))) {
      return "";
    }
    return end.shell_status() != 0 && !end.was_shut_down
               ? text("the second run ended with status {} before any was measured.",
                      end.shell_status())
               : "the second run measured none. If no note says why, run `warpglass doctor`.";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace warpglass
