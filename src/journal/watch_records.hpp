// The records of `watch`, which sees the driver's calls without CUPTI.
//
// The collector writes the first three, and record/watch boils them down to the next four, of which
// a history's journal is made. Ingest reads only those.
#pragma once

#include <array>

#include "journal/records.hpp"

namespace warpglass {

// Its value is one of the next five. With the first three, CUPTI is loaded only once it is needed.
constexpr const char* kWatchSetting = "watch";
constexpr const char* kWatchAll = "all";
constexpr const char* kWatchCaptures = "captures";  // All that an idle session needs,
constexpr const char* kWatchCalls = "calls";        // unless its history has a lookout.
constexpr const char* kWatchTracedCalls = "traced-calls";
constexpr const char* kWatchAfterPhases = "after-phases";
// With any value, PyTorch's operators are to label a graph's kernels.
constexpr const char* kOperatorsSetting = "operators";
// A history's `runs.kind`.
constexpr const char* kWatchRunKind = "watch";

// These calls do not nest.
struct WatchedEnterRecord {
  static constexpr RecordType kType = 224;
  RecordHeader header;
  TextId name;  // Fields: domain, name, category.
  Ticks ticks;
};

struct WatchedExitRecord {
  static constexpr RecordType kType = 225;
  RecordHeader header;
  TextId work;  // The kernel or graph that was launched, or 0.
  Ticks ticks;
};

// One launch that was chosen at random, and timed by a pair of events.
struct TimedLaunchRecord {
  static constexpr RecordType kType = 226;
  RecordHeader header;
  TextId work;
  float chance;          // That this launch had of being chosen.
  uint32_t was_queued;   // The GPU had not reached the first event when the second was recorded.
  int64_t elapsed_ns;    // Between the events.
  int64_t launch_ns;     // On the host, from the first event to the launch's return,
  int64_t recording_ns;  // and for the launch with both events.
};

// Times are those of the threads that launch, and none is counted twice.
struct CallTotals {
  int64_t launches;
  int64_t graph_launches;
  int64_t copies;
  int64_t waits;
  int64_t launch_ns;
  int64_t copy_ns;
  int64_t wait_ns;
  int64_t other_call_ns;  // Allocating, freeing, filling, ordering streams and loading code.
};

// From here on, moments are by CLOCK_MONOTONIC.
struct WatchedStepRecord {
  static constexpr RecordType kType = 227;
  RecordHeader header;
  TextId first_work;
  int64_t number;
  int64_t start_ns;
  int64_t end_ns;
  CallTotals calls;
};

// A stretch of a process's life.
struct WatchedPeriodRecord {
  static constexpr RecordType kType = 228;
  RecordHeader header;
  uint32_t is_whole;  // It sums up all the others.
  int64_t start_ns;
  int64_t end_ns;
  CallTotals calls;
  int64_t gpu_ns;
  int64_t steps;
  int64_t steps_ns;
  int64_t median_ns;
  int64_t p90_ns;
  int64_t p99_ns;
  int64_t longest_ns;
};

// A kernel or graph, over the whole run. The times are of one launch, and negative if unknown.
struct WatchedKernelRecord {
  static constexpr RecordType kType = 229;
  RecordHeader header;
  TextId work;
  int64_t launches;
  int64_t timed;
  double mean_ns;
  double low_ns;
  double high_ns;
};

enum class AlarmKind : uint32_t { kSlowStep, kDrift, kHang };
constexpr std::array<std::string_view, 3> kAlarmNames = {"slow-step", "drift", "hang"};

// Tail: what happened and what differed, in sentences.
struct AlarmRecord {
  static constexpr RecordType kType = 230;
  RecordHeader header;
  AlarmKind kind;
  int64_t start_ns;
  int64_t end_ns;
};

// `diagnose` has done with this process, and watches it from now on.
struct WatchedLoopRecord {
  static constexpr RecordType kType = 231;
  RecordHeader header;
  TextId work;  // What the loop that was traced launches once a step, or 0.
};

static_assert(sizeof(WatchedEnterRecord) == 16 && sizeof(WatchedExitRecord) == 16);
static_assert(sizeof(TimedLaunchRecord) == 40 && sizeof(WatchedStepRecord) == 96);
static_assert(sizeof(WatchedPeriodRecord) == 144 && sizeof(WatchedKernelRecord) == 48);
static_assert(sizeof(AlarmRecord) == 24 && sizeof(WatchedLoopRecord) == 8);

}  // namespace warpglass
