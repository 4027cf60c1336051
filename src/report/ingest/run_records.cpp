// Records about the run and its processes.

#include "base/error.hpp"
#include "base/words.hpp"
#include "report/ingest/record_reader.hpp"

namespace warpglass {
namespace {

class RunReader : public RecordReader {
 public:
  explicit RunReader(Run& run) : run_(run) {}

  void read(const Record& record, Source& source) override {
    switch (record.type()) {
      case ClockRecord::kType:
        run_.clocks.add(record.as<ClockRecord>());
        break;
      case WindowRecord::kType:
        read_edge(record.as<WindowRecord>());
        break;
      case PropertyRecord::kType:
        read_property(record.as<PropertyRecord>(), record.tail<PropertyRecord>());
        break;
      case RunEndRecord::kType: {
        const int status = record.as<RunEndRecord>().exit_status;
        run_.exit_status = status >= 0 ? std::optional(status) : std::nullopt;
        run_.cut = record.tail<RunEndRecord>();
        break;
      }
      case NoticeRecord::kType:
        run_.tell_user(std::string(record.tail<NoticeRecord>()),
                       source.origin().process != 0 ? source.process().id : 0);
        break;
      case LossRecord::kType: {
        std::string_view fields = record.tail<LossRecord>();
        const std::string name(take_field(fields));
        run_.count_loss(name, record.as<LossRecord>().count, std::string(fields));
        break;
      }
      case ProcessRecord::kType:
        read_process(record.as<ProcessRecord>(), record.tail<ProcessRecord>(), source);
        break;
      case ProcessEndRecord::kType:
        read_process_end(record.as<ProcessEndRecord>(), source.process());
        break;
      default:
        source.process().texts[record.as<TextRecord>().id] = record.tail<TextRecord>();
    }
  }

 private:
  void read_edge(const WindowRecord& edge) {
    if (edge.opens != 0) {
      run_.clocks.set_zero(edge.ticks);
    } else {
      run_.window_end_ns = run_.clocks.from_ticks(edge.ticks);
    }
  }

  void read_property(const PropertyRecord& property, std::string_view fields) {
    const std::string name(take_field(fields));
    (property.kind == PropertyRecord::kRun ? run_.properties : run_.environment)[name] = fields;
  }

  void read_process(const ProcessRecord& found, std::string_view fields, const Source& source) {
    Process& process = run_.describe_process(source.origin().process, found.pid,
                                             run_.clocks.from_ticks(found.ticks));
    const std::string_view devices_or_reason = take_field(fields);
    std::vector<std::string> words;
    while (!fields.empty()) {
      words.emplace_back(take_field(fields));
    }
    process.command = shell_command(words);
    process.parent_pid = found.parent_pid;
    process.rank = found.rank >= 0 ? std::optional(found.rank) : std::nullopt;
    process.is_followed = found.followed != 0;
    if (process.is_followed) {
      run_.gpus.set_visible_devices(process.id, devices_or_reason);
      return;
    }
    run_.count_loss("processes", 1,
                    text("{} could not be followed: {}", words.empty() ? "a program" : words[0],
                         devices_or_reason));
  }

  void read_process_end(const ProcessEndRecord& end, Process& process) {
    // A kill is noticed somewhat late, at worst just after the run's own end.
    const int64_t ns = run_.clocks.from_ticks(end.ticks);
    if (!run_.is_past_window(ns) || end.ending == ProcessEnding::kKilled) {
      process.end_ns = std::max(process.start_ns, std::min(ns, run_.window_end_ns.value_or(ns)));
      process.ending = end.ending;
    }
  }

  Run& run_;
};

const ReaderKind kRunRecords({ClockRecord::kType, WindowRecord::kType, PropertyRecord::kType,
                              RunEndRecord::kType, NoticeRecord::kType, LossRecord::kType,
                              ProcessRecord::kType, ProcessEndRecord::kType, TextRecord::kType},
                             make_reader<RunReader>);

}  // namespace
}  // namespace warpglass
