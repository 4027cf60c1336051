// The records of `diagnose`'s phases. Each process that launches kernels goes through them:
//
//   tracing ──► timing steps ──► measuring ──► watching
//      ▲       with tracing off   kernels          │
//      └───────────────────────────────────────────┘ only if no lasting loop was found
//
// The timeline's window closes after the first, and its journal stays open until the last.
#pragma once

#include "journal/records.hpp"

namespace warpglass {

// Its value is one of the next two.
constexpr const char* kPhasesSetting = "phases";
constexpr const char* kUntilSteady = "steady";  // A process closes the window.
constexpr const char* kUsersWindow = "window";
// Launches count only once a range that this names has begun.
constexpr const char* kAwaitedRangeSetting = "awaited_range";

// The counters become a run of their own in the report, with the properties that begin so.
constexpr std::string_view kCounterRunPrefix = "counters.";

// A loop's pace, with tracing on and off.
struct UntracedStepsRecord {
  static constexpr RecordType kType = 130;
  RecordHeader header;
  uint32_t steps;           // Timed with tracing off.
  uint32_t step_launches;   // Launches of kernels and graphs in a step.
  uint32_t block_launches;  // The steps were timed in blocks, and `step_ns` is from their median.
  int64_t step_ns;
  int64_t traced_start_ns;  // The same loop on the timeline, by CLOCK_MONOTONIC.
  int64_t traced_end_ns;
  // From one launch to the next, where the host waits for nothing.
  uint32_t traced_issue_ns;
  uint32_t issue_ns;
};

// Where a process stands. It comes at each change, and a few times a second while it launches,
// until it is only watched (journal/watch_records.hpp).
struct PhaseRecord {
  static constexpr RecordType kType = 131;
  RecordHeader header;
  uint16_t is_following_up;  // It has yet to time its steps or to measure its kernels.
  uint16_t is_conclusive;    // The timeline shows its real work, and not a part of its start-up.
  int64_t monotonic_ns;
  uint64_t launches;
  uint64_t steps;  // Of the loop that was traced.
  int64_t step_ns;
};

// Up to this many launch configurations are measured in a few seconds, so none need be left out.
constexpr size_t kMostTargets = 32;
// With more than that, one that has less than this share of the time makes no finding.
constexpr double kLeastTargetShare = 0.01;

// A loop that ends sooner may have been a part of start-up.
inline bool is_lasting(uint64_t steps, int64_t step_ns) {
  constexpr double kLastingNs = 2e9;
  return static_cast<double>(steps) * static_cast<double>(step_ns) >= kLastingNs;
}

static_assert(sizeof(UntracedStepsRecord) == 48 && sizeof(PhaseRecord) == 40);

}  // namespace warpglass
