// The journals of the capture windows. A window's GPU records arrive some time after it closes,
// when the next may be open already, so every record goes to every unfinished journal, and ingest
// keeps what falls between that journal's edges.
#pragma once

#include <deque>

#include "record/recorder/recorder.hpp"
#include "record/sessions/history.hpp"

namespace warpglass {

class WindowJournals {
 public:
  // `definitions` adds all as of now, which every journal begins with.
  WindowJournals(const ControlPage& control, const JournalOutlet& outlet, int pid,
                 std::optional<FlightPlan> flight, std::function<void(BatchBuffer&)> definitions);

  // Creates the first window's journal ahead of need, so that a bad name wastes no run.
  void claim_first() { first_journal_ = outlet_.create(1, pid_); }

  // Follows the edges made so far.
  // Call it after draining and before `append`, so that records never precede their edge.
  void follow_edges();

  // `drained` was read before the records were taken.
  void append(const BatchBuffer& records, const ClockRecord& drained);

  // The closing edge of the oldest unfinished journal and how long ago that was seen, or edge 0.
  struct Closing {
    uint32_t generation = 0;
    int64_t age_ns = 0;
  };
  Closing oldest_closing() const;

  void finish_oldest(const RunEndRecord& end, std::string_view cut);

  // What the lookout says, for the open window's history.
  void sound(const Trigger& trigger);
  void note_stall(int64_t since_ns) { stalled_since_ns_ = since_ns; }
  // Whether the open window's history should be written now.
  bool has_alarm() const;

  // What the open window's journal takes on disk, or 0 with none open.
  uint64_t open_bytes() const;

  // The edge that was last followed, unless a journal is unfinished.
  std::optional<uint32_t> idle_generation() const {
    return windows_.empty() ? std::optional(generation_) : std::nullopt;
  }

  bool is_empty() const { return windows_.empty(); }

  // Why a journal could not be made or written, or "". No edge is followed after that, until
  // `start_afresh`, which needs all windows closed and their journals finished.
  const std::string& failure() const { return failure_; }
  void start_afresh();

 private:
  struct Window {
    uint32_t number;
    std::unique_ptr<JournalWriter> journal;
    std::unique_ptr<History> history;
    BatchBuffer unwritten;
    int64_t written_at_ns = 0;
    int64_t closed_at_ns = 0;
    std::string failure;
    bool has_hang = false;
  };

  bool is_keeping() const;
  void note_failure(std::string cause);
  void open_window(uint32_t number);
  void write_out(Window& window);
  void check_written(Window& window, bool is_written);

  const ControlPage& control_;
  const JournalOutlet& outlet_;
  int pid_;
  std::optional<FlightPlan> flight_;
  std::function<void(BatchBuffer&)> definitions_;
  std::unique_ptr<JournalWriter> first_journal_;
  ClockRecord last_clocks_;
  ClockRecord drained_{};
  uint32_t generation_ = 0;
  std::deque<Window> windows_;
  int64_t stalled_since_ns_ = INT64_MAX;
  int alarms_ = 0;
  int hangs_ = 0;
  std::string failure_;
};

}  // namespace warpglass
