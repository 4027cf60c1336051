// A source of records outside the program, such as a sampler.
#pragma once

#include <mutex>

#include "journal/batches.hpp"
#include "journal/records.hpp"
#include "journal/shared_memory.hpp"
#include "record/recorder/control_file.hpp"

namespace warpglass {

// Takes records from any thread. Events reach the journals of the windows that are open or have
// just closed; definitions reach every journal, ahead of events.
class RecordSink {
 public:
  explicit RecordSink(const ControlPage& control) : control_(control) {}

  template <RecordLayout R>
  void add(const R& record, std::string_view tail = {}, Origin origin = {}) {
    const std::lock_guard lock(mutex_);
    events_.add(origin, record, tail);
  }

  template <RecordLayout R>
  void define(const R& record, std::string_view tail = {}, Origin origin = {}) {
    const std::lock_guard lock(mutex_);
    definitions_.add(origin, record, tail);
  }

  void tell_user(std::string_view sentence) { define(NoticeRecord{}, sentence); }

  void count_loss(const std::string& source, uint64_t count, const std::string& reason) {
    add(LossRecord{.count = count}, source + '\0' + reason);
  }

  void set_property(const std::string& name, const std::string& value) {
    define(PropertyRecord{.kind = PropertyRecord::kRun}, name + '\0' + value);
  }

  Ticks now() const { return control_.now(); }
  ClockRecord clocks() const { return read_clocks(control_); }
  uint32_t generation() const { return control_.capture_generation; }
  bool is_recording() const { return generation() % 2 == 1; }

  // For the recorder: moves out what has come since the last call.
  void take(BatchBuffer& definitions, BatchBuffer& events) {
    const std::lock_guard lock(mutex_);
    definitions.append(definitions_);
    events.append(events_);
    definitions_.clear();
    events_.clear();
  }

 private:
  const ControlPage& control_;
  std::mutex mutex_;
  BatchBuffer definitions_;
  BatchBuffer events_;
};

// All are called on the recording thread, which also drains the program's memory: slow work
// belongs on a thread of the probe's own.
class Probe {
 public:
  virtual ~Probe() = default;

  // On the thread that is about to fork the program. The sink lives until `finish` returns.
  virtual void prepare(RecordSink& /*sink*/) {}
  // The program's process exists, and is held before its exec.
  virtual void start(int /*pid*/) {}
  // Stored records just drained from a process; tid 0 holds its definitions. Walk them with Record.
  virtual void observe(Origin /*origin*/, int /*pid*/, std::string_view /*records*/) {}
  // About 100 times a second.
  virtual void poll() {}
  // A window has closed: add all that belongs to it before returning.
  virtual void flush() {}
  // The run is over: the same, and stop.
  virtual void finish() {}
};

}  // namespace warpglass
