// What was unfinished when a flight recorder wrote its history.

#include "base/kernel_names.hpp"
#include "journal/live_records.hpp"
#include "report/ingest/record_reader.hpp"

namespace warpglass {
namespace {

class FlightReader : public RecordReader {
 public:
  explicit FlightReader(Run& run) : run_(run) {}

  void read(const Record& record, Source& source) override {
    const Process& process = source.process();
    if (record.type() == OpenCallRecord::kType) {
      const auto call = record.as<OpenCallRecord>();
      std::string_view fields =
          call.name != 0 ? process.text(call.name) : record.tail<OpenCallRecord>();
      const std::string_view domain = call.name != 0 ? take_field(fields) : "os";
      run_.report.table("open_calls", "thread_id, domain, name, age_ns")
          .add({source.thread().id, domain, take_field(fields), call.age_ns});
      return;
    }
    const auto pending = record.as<PendingLaunchRecord>();
    const LaunchQueuedRecord& launch = pending.launch;
    run_.report.table("pending_launches", "stream_id, name, age_ns")
        .add({run_.gpus.stream_id(process.id, launch.context, launch.stream),
              launch.name != 0 ? demangle(std::string(process.text(launch.name))) : "[CUDA graph]",
              pending.age_ns});
  }

 private:
  Run& run_;
};

const ReaderKind kUnfinished({OpenCallRecord::kType, PendingLaunchRecord::kType},
                             make_reader<FlightReader>);

}  // namespace
}  // namespace warpglass
