// A report's timed events in memory, in arrays that refer to each other by index.
#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <span>
#include <unordered_map>

#include "analysis/results.hpp"
#include "analysis/timeline/selection.hpp"
#include "nvidia/cuda_calls.hpp"
#include "report/store/database.hpp"

namespace warpglass {

struct Stretch;

using Index = int32_t;
constexpr Index kNone = -1;

// An operation that can run starts within microseconds, and within this even after another stream's
// event or a large graph's launch. One that is later waited for something else.
constexpr int64_t kLongestDelayNs = 100'000;

template <class T>
Index count_of(const std::vector<T>& items) {
  return static_cast<Index>(items.size());
}

struct CallType {
  std::string name;
  CallCategory category = CallCategory::kTrivial;
  bool is_async = false;  // By its name.
};

// An outermost CUDA call, or a mark: a moment on a thread whose simulated time is wanted. A mark
// with a length stands for the wait in which a process sees its GPU work out.
struct Call {
  static constexpr Index kMarkType = 0;

  Interval time;
  int64_t id = 0;
  Index thread = 0;
  Index type = kMarkType;
  Index range = kNone;  // The innermost, in its thread's `ranges`.
  int32_t stack = 0;    // A key of Timeline::sites, or 0.
};

struct CallTarget {
  Index call = 0;
  Index stream = kNone;
  int64_t event = 0;
};

// A kernel with one launch configuration, or one sort of copy.
struct OpType {
  enum Kind : uint8_t {
    kKernel,
    kCommunication,
    kUpload,
    kDownload,
    kDeviceCopy,
    kMemset,
    kMigration
  };

  Kind kind = kKernel;
  bool is_pageable = false;
  bool is_pinned = false;
  Index function = 0;
  std::array<int64_t, 3> grid{};
  std::array<int64_t, 3> block{};

  bool is_copy() const { return kind == kUpload || kind == kDownload || kind == kDeviceCopy; }
  bool crosses_host() const { return kind == kUpload || kind == kDownload; }
};

struct OpFunction {
  std::string name;
  std::string short_name;
  std::string label;  // As display_name() gives it.
  bool is_kernel = false;
};

struct Op {
  Interval time;  // As recorded, which is what other work waited for.
  int64_t id = 0;
  int64_t bytes = 0;
  Index stream = 0;
  Index type = 0;
  Index call = kNone;
  Index previous = kNone;   // In its stream.
  int64_t profiler_ns = 0;  // What tracing added to `time`.

  Interval own_time() const { return {time.start_ns, time.end_ns - profiler_ns}; }
};

struct RangeType {
  std::string domain;
  std::string name;
  // Many names that differ only in a number are one family, and this is the first of them.
  Index family = 0;
  std::string family_name;   // Only on that one, and only where it is not its name.
  bool is_operator = false;  // Made by a framework, and not by the user.
};

inline bool is_profiler_step(std::string_view range) { return range.starts_with("ProfilerStep"); }

struct Range {
  Interval time;
  Index type = 0;
  Index outer = kNone;
};

// A stretch in which a thread is known to have done something other than issue GPU work.
struct HostSpan {
  Interval time;
  Index name = 0;  // Into Timeline::span_names.
  int32_t stack = 0;
  Cause cause = Cause::kCpu;
  bool is_elsewhere = false;  // The thread slept while other threads did the work.
};

struct HostThread {
  Index process = 0;
  std::vector<Index> calls;
  std::vector<Range> ranges;    // By start, the outer first.
  std::vector<HostSpan> spans;  // By time, and not overlapping. Only where there are calls.
  IntervalSet profiler;         // Time that the profiler says it took.

  bool is_profilers(Interval time) const {
    return !profiler.empty() && profiler.length_within(time) > time.length() / 2;
  }
};

struct HostProcess {
  int64_t id = 0;
  std::optional<int64_t> end_ns;
  bool is_framework = false;   // An interpreter stands between the program and its launches.
  std::vector<Index> threads;  // Those with calls.
};

struct GpuStream {
  Index process = 0;
  Index device = 0;
  bool is_default = false;
  bool is_blocking = false;
};

struct GpuDevice {
  int64_t id = 0;
  std::string name;
  int64_t compute_major = 0;
  int64_t sm_count = 0;
  bool has_work = false;  // In some stretch of the run, though perhaps not in this one.
};

struct CpuSample {
  int64_t time_ns = 0;
  int32_t weight_ns = 0;
  Index thread = 0;
  int32_t stack = 0;
};

// The one frame that stands for a stack, and what the whole stack shows the thread doing.
struct RepresentativeFrame {
  std::string function;
  std::optional<SourceLocation> location;
  bool is_own = false;
  bool is_in_framework = false;  // Beneath that frame, a framework's code runs.
  std::optional<Cause> cause;
};

// Where the GPU work of some calls begins and ends.
struct IssuedWork {
  Index behind = kNone;         // The earlier operation that most of it was queued behind.
  std::vector<Index> last_ops;  // One for each stream.
};

// One instance of what is analysed, between two marks. It lasts from when the GPU has finished the
// work before it until it has finished this one's.
struct AnalysedSpan {
  Index begin = 0;
  Index end = 0;
  bool is_range = false;  // Otherwise it is a whole run, which has no work before it.
  IssuedWork work;
};

// A loop that was also timed with tracing off; see `stored.untraced_steps`.
struct UntracedSteps {
  Index process = 0;
  Interval time;
  int64_t steps = 0;
  int64_t step_launches = 1;
  int64_t block_launches = 1;
  int64_t step_ns = 1;
  int64_t traced_issue_ns = 0;
  int64_t issue_ns = 0;
};

struct Timeline {
  std::string command;
  bool is_imported = false;
  Interval time;  // The whole run, or the part that was read.
  // By --steps or --time, or as a stretch. No span begins before it does.
  std::optional<ReportPart> chosen;
  std::unordered_map<std::string, std::string> properties;
  std::optional<UntracedSteps> untraced;

  std::vector<HostProcess> processes;
  std::vector<HostThread> threads;
  std::vector<GpuDevice> devices;
  std::vector<GpuStream> streams;

  std::vector<CallType> call_types;
  std::vector<Call> calls;          // By start.
  std::vector<CallTarget> targets;  // By call.
  std::vector<OpFunction> functions;
  std::vector<OpType> op_types;
  std::vector<Op> ops;              // By start.
  std::set<int64_t> continued_ops;  // The ids of those that began in an earlier stretch.
  std::vector<RangeType> range_types;

  std::vector<std::string> span_names;
  std::vector<CpuSample> samples;  // By time.
  // By stack. All stretches share them.
  std::shared_ptr<const std::unordered_map<int32_t, RepresentativeFrame>> sites;
  bool has_os_calls = false;

  std::vector<AnalysedSpan> analysed_spans;

  const CallType& type_of(const Call& call) const { return call_types[call.type]; }
  const OpType& type_of(const Op& op) const { return op_types[op.type]; }
  Index process_of(const Call& call) const { return threads[call.thread].process; }
  Index device_of(const Op& op) const { return streams[op.stream].device; }
  std::span<const Index> ops_of(Index call) const {
    return {issued_.data() + first_issued_[call], issued_.data() + first_issued_[call + 1]};
  }
  // "step N" for "step 12", where there are many such. Otherwise the name.
  const std::string& family_of(Index range_type) const {
    const RangeType& first = range_types[range_types[range_type].family];
    return first.family_name.empty() ? first.name : first.family_name;
  }
  bool is_sleep(Index span_name) const {
    return span_names[span_name].find("sleep") != std::string::npos;
  }
  // Whether the call gives the GPU work or waits for it.
  bool drives_gpu(Index call) const;
  const RepresentativeFrame* site_of(int32_t stack) const;
  std::span<const CpuSample> samples_within(Interval time) const;
  // Those of `some` calls, which are in order, that start within `time`.
  std::span<const Index> among(std::span<const Index> some, Interval time) const;
  // For each process, the operation that ends last, if it has any.
  std::vector<Index> final_ops() const;
  IssuedWork work_of(std::span<const Index> some) const;
  // When a span begins, given the times of its first mark and of the work that it is behind.
  int64_t start_of(const AnalysedSpan& span, int64_t mark_ns, const auto& end_of_op) const {
    return std::max({mark_ns, span.work.behind == kNone ? mark_ns : end_of_op(span.work.behind),
                     chosen ? chosen->time.start_ns : mark_ns});
  }

  // Once `calls` and `ops` are complete and in order: fills in what follows from them.
  void link();

 private:
  std::vector<Index> first_issued_;
  std::vector<Index> issued_;
};

inline bool is_wait(CallCategory category) {
  return category == CallCategory::kDeviceWait || category == CallCategory::kStreamWait ||
         category == CallCategory::kEventWait;
}

// The spans of a thread that overlap `time`.
std::span<const HostSpan> spans_within(const HostThread& thread, Interval time);

// Whether `wanted`, which is NAME or DOMAIN:NAME and may end in *, names the range.
bool names_range(std::string_view wanted, const RangeType& type);

// The instances are those of `range`, or with none the whole run of each process that uses a GPU.
Timeline load_timeline(const Database& report, const std::string& range);
// A stretch that does not hold the range has no instance.
Timeline load_timeline(const Stretch& stretch, const std::string& range);

// Only what finding steps needs: no samples, stacks, waits or targets of calls.
Timeline load_launches(const Database& report);
Timeline load_launches(const Stretch& stretch, const std::string& range);

}  // namespace warpglass
