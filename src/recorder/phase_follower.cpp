#include "recorder/phase_follower.hpp"

#include "recorder/process_status.hpp"

namespace warpglass {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
// With its counters, the report then stays under about 30 MB.
constexpr uint64_t kMostJournalBytes = 20 << 20;
// A process learns that the window has closed at its next launch.
constexpr int64_t kFirstWordNs = 2 * kSecond;
// One that has been silent for this long and for some steps has stopped launching.
constexpr int64_t kSilenceNs = 5 * kSecond;
constexpr int64_t kSilentSteps = 3;
// Each window costs the program time, and one with no lasting loop may never have any.
constexpr uint32_t kMostWindows = 4;

}  // namespace

void PhaseFollower::start(int /*pid*/) { start_ns_ = monotonic_now_ns(); }

void PhaseFollower::observe(Origin origin, int pid, std::string_view records) {
  for (Record record; record.take_from(records);) {
    if (record.type() == UntracedStepsRecord::kType) {
      const auto loop = record.as<UntracedStepsRecord>();
      if (loop.step_launches > 0 && loop.step_ns > 0) {
        processes_[origin.process].changes.emplace(loop, start_ns_);
      }
    } else if (record.type() == PhaseRecord::kType) {
      Process& process = processes_[origin.process];
      const auto news = record.as<PhaseRecord>();
      // Its threads' records come in no fixed order.
      if (news.monotonic_ns < process.latest.monotonic_ns) {
        continue;
      }
      process.pid = pid;
      process.latest = news;
      is_any_heard_ |= news.is_following_up != 0 || news.is_conclusive != 0;
      if (process.changes && news.is_following_up == 0) {
        process.changes->add(news);
      }
    }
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
  const bool is_final = !chooses_window_ || window >= kMostWindows ||
                        std::ranges::any_of(processes_, [](const auto& entry) {
                          return entry.second.latest.is_conclusive != 0;
                        });
  final_window_ = is_final ? window : 0;
  return !is_final;
}

// The ranks of a job change together, so the first that did speaks for all.
std::vector<std::string> PhaseFollower::loop_changes() const {
  for (const auto& [number, process] : processes_) {
    if (process.changes && !process.changes->sentences().empty()) {
      return process.changes->sentences();
    }
  }
  return {};
}

}  // namespace warpglass
