// Each family of records has a reader, in a file of its own that declares it:
//
//   const ReaderKind kRanges({RangeRecord::kType, ...}, make_reader<RangeReader>);
//
// Records may come from a damaged or crafted journal, so a reader trusts no id or size in them.
// A definition may come more than once.
#pragma once

#include "journal/batches.hpp"
#include "report/ingest/run.hpp"

namespace warpglass {

// Who wrote a record. Asking makes a row for the process or thread, so ask only when needed.
class Source {
 public:
  Source(Run& run, Origin origin) : run_(run), origin_(origin) {}

  Origin origin() const { return origin_; }
  Process& process() { return *(process_ ? process_ : process_ = &run_.process(origin_.process)); }
  Thread& thread() { return *(thread_ ? thread_ : thread_ = &run_.thread(process(), origin_.tid)); }

 private:
  Run& run_;
  Origin origin_;
  Process* process_ = nullptr;
  Thread* thread_ = nullptr;
};

class RecordReader {
 public:
  virtual ~RecordReader() = default;
  virtual void read(const Record& record, Source& source) = 0;
  // After a process's last record, or at the end of the journal.
  virtual void end_process(Process& /*process*/) {}
  // After every reader's end_process.
  virtual void forget_process(Process& /*process*/) {}
  // After every process has ended.
  virtual void finish() {}
};

struct ReaderKind {
  using Make = std::unique_ptr<RecordReader> (*)(Run&);
  ReaderKind(std::vector<RecordType> types, Make make);

  std::vector<RecordType> types;
  Make make;
};

template <class Reader>
std::unique_ptr<RecordReader> make_reader(Run& run) {
  return std::make_unique<Reader>(run);
}

}  // namespace warpglass
