// The journals of the capture windows. A window's GPU records arrive some time after it closes,
// when the next may be open already, so every record goes to every unfinished journal, and ingest
// keeps what falls between that journal's edges.
#pragma once

#include <deque>

#include "recorder/recorder.hpp"

namespace warpglass {

class WindowJournals {
 public:
  // Creates the first window's journal at once, so that a bad name wastes no run.
  WindowJournals(const ControlPage& control, const JournalOutlet& outlet, int pid);

  // Follows the edges made so far. A window that has opened gets all `definitions` as of now.
  // Call it after draining and before `append`, so that records never precede their edge.
  void follow_edges(const std::function<void(BatchBuffer&)>& definitions);

  void append(const BatchBuffer& records);

  // The closing edge of the oldest unfinished journal and how long ago that was seen, or edge 0.
  struct Closing {
    uint32_t edge = 0;
    int64_t age_ns = 0;
  };
  Closing oldest_closing() const;

  void finish_oldest(const RunEndRecord& end, std::string_view cut);

  bool is_empty() const { return windows_.empty(); }
  bool has_failed() const { return has_failed_; }

 private:
  struct Window {
    uint32_t number;
    std::unique_ptr<JournalWriter> journal;
    BatchBuffer unwritten;
    int64_t written_at_ns = 0;
    int64_t closed_at_ns = 0;
    std::string failure;
  };

  void open_window(uint32_t number, const std::function<void(BatchBuffer&)>& definitions);
  void write_out(Window& window);

  const ControlPage& control_;
  const JournalOutlet& outlet_;
  int pid_;
  std::unique_ptr<JournalWriter> first_journal_;
  ClockRecord last_clocks_;
  uint32_t edge_ = 0;
  std::deque<Window> windows_;
  bool has_failed_ = false;
};

}  // namespace warpglass
