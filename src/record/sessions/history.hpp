// The recent past of one capture window, compressed in memory. It is a row of segments, each of
// which can begin a journal, so the oldest is simply dropped.
#pragma once

#include "record/recorder/recorder.hpp"
#include "record/sessions/open_work.hpp"

namespace warpglass {

class History {
 public:
  // `before` and `now` are two readings of the clocks, and `opened` is the window's edge.
  History(const FlightPlan& plan, const ClockRecord& before, const ClockRecord& now, Ticks opened);

  // `batches` holds all that was committed by `drained`. Nothing is dropped once `close` was
  // called, nor for the time since a stall began.
  void append(std::string_view batches, const ClockRecord& drained, int64_t stalled_since_ns);
  void close(Ticks ticks) { closed_ = ticks; }

  // Why the history should be written, as sentences. Empty while all is well.
  const std::string& alarm() const { return alarm_.empty() ? open_work_.alarm() : alarm_; }
  void sound(std::string reason) { alarm_ = std::move(reason); }

  // All of a journal but its last record. False, with errno set, if the disk took less.
  bool write_to(JournalWriter& journal, const BatchBuffer& definitions) const;

 private:
  struct Segment {
    int64_t start_ns;
    BatchBuffer clocks_and_edge;
    BatchBuffer open_work;
    std::vector<std::string> blocks;
    size_t bytes = 0;
  };

  void begin_segment(const ClockRecord& before, const ClockRecord& now, Ticks start);
  void drop_old(int64_t now_ns);

  const FlightPlan& plan_;
  OpenWork open_work_;
  ClockRecord first_clocks_;
  ClockRecord last_clocks_;
  std::optional<Ticks> closed_;
  std::deque<Segment> segments_;
  size_t bytes_ = 0;
  bool is_cut_for_room_ = false;
  std::string alarm_;
  std::string scratch_;
};

}  // namespace warpglass
