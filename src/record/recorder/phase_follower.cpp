#include "record/recorder/phase_follower.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"
#include "record/recorder/process_status.hpp"

namespace warpglass {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
// With its counters, the report then stays under about 30 MB.
constexpr uint64_t kMostJournalBytes = 20 << 20;
// A process learns that the window has closed at its next launch.
constexpr int64_t kFirstWordNs = 2 * kSecond;
// One that has been silent for this long and for some steps has stopped launching. Saving a
// checkpoint takes less.
constexpr int64_t kSilenceNs = 20 * kSecond;
constexpr int64_t kSilentSteps = 3;
constexpr int64_t kLeastUntracedNs = 2 * kSecond;
// Each window costs the program time, and one with no lasting loop may never have any.
constexpr uint32_t kMostWindows = 4;
// A peak that is this many times the reported one makes the report's misleading.
constexpr double kLaterPeak = 1.05;

}  // namespace

void PhaseFollower::start(int /*pid*/) { clock_ = TickScale(sink_->clocks()); }

void PhaseFollower::observe(Origin origin, int pid, std::string_view records) {
  for (Record record; record.take_from(records);) {
    if (record.type() == UntracedStepsRecord::kType) {
      const auto loop = record.as<UntracedStepsRecord>();
      if (loop.step_launches > 0 && loop.step_ns > 0) {
        processes_[origin.process].changes.emplace(loop, clock_.first().monotonic_ns);
        processes_[origin.process].timed_after = concluded_;
      }
    } else if (record.type() == WatchedLoopRecord::kType) {
      processes_[origin.process].step_work = record.as<WatchedLoopRecord>().work;
    } else if (record.type() == WatchedExitRecord::kType) {
      count_launch(processes_[origin.process], record.as<WatchedExitRecord>());
    } else if (record.type() == GapRecord::kType) {
      if (std::optional<LoopChanges>& changes = processes_[origin.process].changes) {
        changes->skip();
      }
    } else if (record.type() == AllocatorRecord::kType) {
      note_allocator(pid, record.as<AllocatorRecord>());
    } else if (record.type() == PhaseRecord::kType) {
      Process& process = processes_[origin.process];
      const auto news = record.as<PhaseRecord>();
      // Its threads' records come in no fixed order.
      if (news.monotonic_ns < process.latest.monotonic_ns) {
        continue;
      }
      // A traced process first speaks at the window's end, and any other at its first launch.
      if (std::exchange(process.pid, pid) == 0 && news.launches == 1 && news.step_ns == 0) {
        process.untraced_start_ns = news.monotonic_ns;
      }
      process.latest = news;
      is_any_heard_ |= news.is_following_up != 0 || news.is_conclusive != 0;
    }
  }
}

void PhaseFollower::count_launch(Process& process, const WatchedExitRecord& call) const {
  if (call.work == 0) {
    return;
  }
  LoopCounts& counts = process.watched;
  counts.monotonic_ns = std::max(counts.monotonic_ns, clock_.ns_of(call.ticks));
  ++counts.launches;
  counts.steps += call.work == process.step_work ? 1 : 0;
  if (process.changes) {
    process.changes->add(counts);
  }
}

void PhaseFollower::note_allocator(int pid, const AllocatorRecord& record) {
  peak_bytes_ = std::max(peak_bytes_, record.allocated_bytes);
  if (record.refused_bytes > 0) {
    late_refusal_ = {pid, read_clock_ns(CLOCK_REALTIME), record};
  }
}

bool PhaseFollower::is_full(uint64_t journal_bytes) const {
  return chooses_window_ && journal_bytes > kMostJournalBytes;
}

bool PhaseFollower::is_following_up(int64_t closed_for_ns) const {
  return (!is_any_heard_ && closed_for_ns < kFirstWordNs) ||
         std::ranges::any_of(processes_, [](const auto& entry) {
           const PhaseRecord& latest = entry.second.latest;
           return latest.is_following_up != 0 &&
                  monotonic_now_ns() - latest.monotonic_ns <
                      kSilenceNs + kSilentSteps * latest.step_ns &&
                  status_of(entry.second.pid);
         });
}

bool PhaseFollower::conclude(uint32_t window) {
  is_any_heard_ = false;
  late_refusal_.reset();
  reported_peak_bytes_ = peak_bytes_;
  bool is_final = !chooses_window_ || window >= kMostWindows;
  for (auto& [number, process] : processes_) {
    const PhaseRecord& latest = process.latest;
    is_final |= latest.is_conclusive != 0 && (latest.step_ns == 0 || status_of(process.pid) ||
                                              is_lasting(latest.steps, latest.step_ns));
    if (process.timed_after != concluded_) {
      process.changes.reset();
    }
    if (latest.is_conclusive != 0) {
      process.untraced_start_ns.reset();
    }
  }
  concluded_ = window;
  final_window_ = is_final ? window : 0;
  return !is_final;
}

std::vector<std::string> PhaseFollower::loop_changes() const {
  std::vector<std::string> said;
  const Process* longest = nullptr;
  int64_t longest_ns = kLeastUntracedNs;
  for (const auto& [number, process] : processes_) {
    // The ranks of a job change together, so the first that did speaks for all.
    if (process.changes && said.empty()) {
      said = process.changes->sentences();
    }
    const int64_t end_ns = std::max(process.latest.monotonic_ns, process.watched.monotonic_ns);
    if (const int64_t ns = end_ns - process.untraced_start_ns.value_or(end_ns); ns > longest_ns) {
      longest = &process;
      longest_ns = ns;
    }
  }
  if (reported_peak_bytes_ > 0 && peak_bytes_ > kLaterPeak * reported_peak_bytes_) {
    said.push_back(text("After the report was written, PyTorch's tensors grew from {} to {}.",
                        format_bytes(reported_peak_bytes_), format_bytes(peak_bytes_)));
  }
  if (longest != nullptr && chooses_window_) {
    said.push_back(text(
        "Process {} launched work for {} s, all of it after the timeline had ended. To diagnose "
        "that part, add --delay {}.",
        longest->pid, longest_ns / kSecond,
        (*longest->untraced_start_ns - clock_.first().monotonic_ns) / kSecond + 1));
  }
  return said;
}

}  // namespace warpglass
