#include "cli/kernel_recording.hpp"

#include "counters/ingest/counter_reader.hpp"
#include "journal/counter_records.hpp"
#include "report/report.hpp"

namespace warpglass {
namespace {

const ReaderKind kCounters({CounterPieceRecord::kType, MeasurementEventRecord::kType},
                           make_counter_reader);

}  // namespace

KernelRun measure_kernels(RecordingPlan plan, std::vector<KernelTarget> targets,
                          const Path& report) {
  plan_counters(
      {.metrics = {.sets = {"full"}}, .targets = std::move(targets), .ends_program = true}, plan);
  plan.capture.windows = 1;
  KernelRun run{record_reports(plan, {.extended = report})};
  run.has_counters =
      as_integer(Report(report).scalar("SELECT count(*) FROM measurements WHERE passes > 0")) > 0;
  return run;
}

}  // namespace warpglass
