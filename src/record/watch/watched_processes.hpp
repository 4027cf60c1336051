// The processes of a watched run, fed with their collectors' records.
#pragma once

#include <map>
#include <memory>

#include "record/recorder/tick_scale.hpp"
#include "record/watch/process_figures.hpp"
#include "record/watch/process_watch.hpp"

namespace warpglass {

struct WatchedProcess {
  int pid = 0;
  std::optional<int> rank;
  std::string definitions;  // Those that a report needs, as they came.
  Texts texts;
  std::unique_ptr<ProcessWatch> watch;  // Null until it calls the driver.
  uint64_t lost_records = 0;
  std::optional<Ticks> end_ticks;  // When it was seen to be gone.
  bool is_closed = false;          // Its last records have been taken in.
};

class WatchedProcesses {
 public:
  explicit WatchedProcesses(int64_t hang_ns) : hang_ns_(hang_ns) {}

  void read(Origin origin, int pid, std::string_view records, const TickScale& clock);

  // A process that is gone is closed by the next call, with a drain between. It is then dropped if
  // it never called the driver, as are the oldest of too many.
  void note_ends(const ClockRecord& now);

  // Visits those that are not closed and have called the driver.
  void for_each_running(const std::function<void(WatchedProcess&)>& visit);
  std::vector<ProcessFigures> figures() const;

  void add_histories(BatchBuffer& records) const;

 private:
  int64_t hang_ns_;
  std::map<uint32_t, WatchedProcess> processes_;  // By the recorder's number.
  uint64_t dropped_ = 0;
};

}  // namespace warpglass
