#include "workflow/diagnose/second_run.hpp"

#include <unistd.h>

#include "analysis/rules/kernel_choice.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "base/words.hpp"
#include "report/store/report.hpp"
#include "workflow/counters/recording_plan.hpp"

namespace warpglass {
namespace {

// Each configuration that has a fair part of its kernel's time.
std::vector<KernelTarget> targets_for(const Report& report, const Analysis& analysis) {
  std::vector<std::string> names = decisive_kernels(analysis);
  names = names.empty() ? longest_kernels(analysis) : names;
  std::vector<KernelTarget> targets;
  for (const std::string& name : analysis.steady.empty() ? std::vector<std::string>() : names) {
    const Table configurations = report.query(
        "SELECT coalesce(mangled_name, name), grid_x, grid_y, grid_z, block_x, block_y, block_z,"
        " sum(duration_ns) AS ns FROM kernels WHERE name = $1 AND end_ns > $2 AND start_ns < $3 "
        "GROUP BY 1, 2, 3, 4, 5, 6, 7 QUALIFY ns >= sum(ns) OVER () / 20 OR ns = max(ns) OVER ()",
        {name, analysis.steady.intervals().front().start_ns,
         analysis.steady.intervals().back().end_ns});
    for (const Row& row : configurations.rows) {
      const auto at = [&](size_t column) { return as_integer(row[column]); };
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
               : "the second run measured none. `warpglass doctor` checks the permission.";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace warpglass
