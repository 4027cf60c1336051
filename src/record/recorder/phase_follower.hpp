// The recorder's side of journal/phase_records.hpp: it knows when a window's journal has all that
// follows the window, and how the loop went on.
#pragma once

#include <atomic>
#include <map>

#include "journal/operator_records.hpp"
#include "journal/watch_records.hpp"
#include "record/recorder/loop_changes.hpp"
#include "record/recorder/probe.hpp"
#include "record/recorder/tick_scale.hpp"

namespace warpglass {

// A request that a process's allocator refused once the last report had been written.
struct LateRefusal {
  int pid = 0;
  int64_t unix_ns = 0;
  AllocatorRecord record{};
};

class PhaseFollower : public Probe {
 public:
  // `chooses_window` is false where the user has chosen it.
  explicit PhaseFollower(bool chooses_window) : chooses_window_(chooses_window) {}

  void prepare(RecordSink& sink) override { sink_ = &sink; }
  void start(int pid) override;
  void poll() override { clock_.add(sink_->clocks()); }
  void observe(Origin origin, int pid, std::string_view records) override;

  // Whether a window that has filled this much of its journal is to close though no loop has come.
  bool is_full(uint64_t journal_bytes) const;

  // Whether some process is still timing steps or measuring, so long after the window closed.
  bool is_following_up(int64_t closed_for_ns) const;

  // The window's journal has ended. Returns whether a later loop may open another.
  bool conclude(uint32_t window);

  // Whether that window was the last, and ended while the program ran. Any thread may ask.
  bool was_final(uint32_t window) const { return final_window_ == window; }

  // Both once the run is over.
  std::vector<std::string> loop_changes() const;
  const std::optional<LateRefusal>& late_refusal() const { return late_refusal_; }

 private:
  struct Process {
    int pid = 0;
    PhaseRecord latest{};
    TextId step_work = 0;
    LoopCounts watched;
    std::optional<LoopChanges> changes;
    uint32_t timed_after = 0;                  // The window that had then been concluded.
    std::optional<int64_t> untraced_start_ns;  // Its first launch, if no window showed its work.
  };

  void count_launch(Process& process, const WatchedExitRecord& call) const;
  void note_allocator(int pid, const AllocatorRecord& record);

  bool chooses_window_;
  const RecordSink* sink_ = nullptr;
  TickScale clock_;
  uint32_t concluded_ = 0;
  std::map<uint32_t, Process> processes_;
  bool is_any_heard_ = false;  // Since the last window's journal ended.
  std::atomic<uint32_t> final_window_;
  std::optional<LateRefusal> late_refusal_;
  int64_t peak_bytes_ = 0;
  int64_t reported_peak_bytes_ = 0;
};

}  // namespace warpglass
