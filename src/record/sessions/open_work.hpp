// What has begun and not ended: calls, ranges and launches. A hang can be older than any history,
// so the flight recorder follows these as the records pass.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "journal/batches.hpp"
#include "journal/gpu_records.hpp"
#include "journal/host_records.hpp"
#include "journal/live_records.hpp"

namespace warpglass {

class OpenWork {
 public:
  // Ranges that began before `start` never count as overdue: they may have done so already.
  OpenWork(const std::map<std::string, double, std::less<>>& range_limits_s, Ticks start)
      : range_limits_s_(range_limits_s), start_(start) {}

  // `batches` holds all that was committed by `now`.
  void read(std::string_view batches, Ticks now, double ns_per_tick);

  // Why the history should be written, as a sentence. Empty while all is well.
  const std::string& alarm() const { return alarm_; }

  // Begins all open calls and ranges again, for a history that starts at `from`.
  void repeat(BatchBuffer& records, Ticks from) const;

  // Lists the open calls and the launches that have no GPU record.
  void list_unfinished(BatchBuffer& records, Ticks now, std::string_view definitions) const;

 private:
  struct Range {
    RangeRecord record;
    std::string name;
    uint32_t tid;
  };
  struct Thread {
    std::vector<CallEnterRecord> calls;
    std::vector<Range> ranges;
    std::optional<LaunchQueuedRecord> launch;  // Of the innermost call.
    std::optional<OsWaitRecord> os_wait;
  };
  struct Process {
    std::map<uint32_t, Thread> threads;
    std::map<uint32_t, Range> started;
    std::map<uint32_t, std::deque<LaunchQueuedRecord>> streams;
    // Another thread writes these, so they may be read before what they end.
    std::vector<RangeEndRecord> range_ends;
    std::map<uint32_t, uint32_t> newest_finished;  // A correlation for each stream.
    std::vector<uint32_t> finished_graphs;
    bool has_ended = false;
  };

  void read_record(const Record& record, uint32_t tid, Process& process, Thread& thread);
  void pop(const RangePopRecord& pop, Thread& thread);
  void end_process(const ProcessEndRecord& end, Process& process);
  void settle(Process& process, Ticks now);
  void check(const Range& range, Ticks end);

  static void begin(Range range, Process& process, Thread& thread);
  static void withdraw_launch(Process& process, Thread& thread);
  static void note_finished(const GpuSpan& span, bool is_graph, Process& process);

  const std::map<std::string, double, std::less<>>& range_limits_s_;
  Ticks start_;
  double ns_per_tick_ = 1;
  std::map<uint32_t, Process> processes_;
  std::string alarm_;
};

}  // namespace warpglass
