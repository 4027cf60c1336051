// The steps that were timed with tracing off.

#include "journal/phase_records.hpp"

#include "report/ingest/record_reader.hpp"

namespace warpglass {
namespace {

class UntracedStepsReader : public RecordReader {
 public:
  explicit UntracedStepsReader(Run& run) : run_(run) {}

  // A later one has timed more steps.
  void read(const Record& record, Source& source) override {
    latest_[source.process().id] = record.as<UntracedStepsRecord>();
  }

  void finish() override {
    for (const auto& [process_id, loop] : latest_) {
      run_.report
          .table("untraced_steps",
                 "process_id, start_ns, end_ns, steps, step_launches, block_launches, step_ns, "
                 "traced_issue_ns, issue_ns")
          .add({process_id, run_.clocks.from_monotonic(loop.traced_start_ns),
                run_.clocks.from_monotonic(loop.traced_end_ns), loop.steps, loop.step_launches,
                loop.block_launches, loop.step_ns, loop.traced_issue_ns, loop.issue_ns});
    }
  }

 private:
  Run& run_;
  std::map<Id, UntracedStepsRecord> latest_;
};

const ReaderKind kUntracedSteps({UntracedStepsRecord::kType}, make_reader<UntracedStepsReader>);

}  // namespace
}  // namespace warpglass
