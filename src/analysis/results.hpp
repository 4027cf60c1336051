// What the analysis of a timeline finds. All times are the report's own, as recorded, unless a
// field says that the profiler's cost is taken out.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/timeline/intervals.hpp"
#include "base/result.hpp"

namespace warpglass {

// A row of `api_calls`, or of `gpu_ops`.
struct EventId {
  bool is_gpu = false;
  int64_t id = 0;

  bool operator==(const EventId&) const = default;
};

// Why a GPU had nothing to do, which is also what a host thread can be doing.
enum class Cause : uint8_t {
  kLaunch,
  kCpu,
  kSync,
  kCopy,
  kAllocation,
  kLock,
  kIo,
  kLoader,
  kGil,
  kGarbageCollection,
  kCompilation,
  kCpuQuota,
  kPreempted,
  kOtherThread,
  kOtherRank,
  kRequests,
  kSetUp,
  kOtherGpu,
  kQueue,
  kProfiler,
  kStartUp,
  kShutdown,
  kUnknown,
};
constexpr size_t kCauseCount = static_cast<size_t>(Cause::kUnknown) + 1;

std::string_view name_of(Cause cause);   // For scripts: "cpu", "garbage-collection".
std::string_view describe(Cause cause);  // For people: "CPU work", "garbage collection".

// The five parts add up to the analysed time.
struct TimeSplit {
  int64_t device = 0;
  std::string device_name;
  int64_t kernel_ns = 0;  // Only kernels that compute.
  int64_t copy_ns = 0;    // Only copies and memsets.
  int64_t communication_ns = 0;
  int64_t overlap_ns = 0;  // Two or three of those at once.
  int64_t idle_ns = 0;
  std::array<int64_t, kCauseCount> idle_by_cause{};  // Adds up to `idle_ns`.

  int64_t busy_ns() const { return kernel_ns + copy_ns + communication_ns + overlap_ns; }
};

struct IdleGap {
  Interval time;
  int32_t detail = 0;  // Into Analysis::names: the range, function or call behind it, or "".
  int16_t device = 0;
  Cause cause = Cause::kUnknown;  // The one that covers most of the gap.
};

struct PathSegment {
  // kHost is a thread between calls. kLatency is the delay from one event to the next.
  enum Kind : uint8_t { kKernel, kCopy, kCommunication, kCall, kHost, kLatency };

  Interval time;
  int64_t id = 0;    // In `gpu_ops`; for kCall and kHost the (next) call in `api_calls`; or 0.
  int32_t name = 0;  // Into Analysis::names.
  Kind kind = kLatency;
};
std::string_view name_of(PathSegment::Kind kind);

struct PathShare {
  PathSegment::Kind kind = PathSegment::kLatency;
  std::string name;
  int64_t total_ns = 0;
};

// One end of an edge of the dependency graph.
struct Dependency {
  EventId event;
  std::string_view edge;  // thread, handoff, launch, stream, event, default-stream or wait.
  bool decisive = false;  // Of all the edges into the later event, this one set its time.
};

// From when the step before has finished until this one has, on the host and on the GPU.
struct Step : Interval {
  Interval host;    // When its work was issued. A host that runs ahead does that well before.
  int64_t id = 0;   // From 1 in its process.
  size_t sort = 0;  // Into Steps::sorts.
};

// Steps that do the same work. The figures are of the steady ones.
struct StepSort {
  std::string name;  // prefill, decode, accumulation, update, evaluation... or step.
  int64_t count = 0;
  int64_t total_ns = 0;
  int64_t median_ns = 0;
  int64_t lower_quartile_ns = 0;
  int64_t upper_quartile_ns = 0;
  int64_t p99_ns = 0;
};

struct Steps {
  int64_t process_id = 0;
  std::string name;         // The range's name, or the kernel that begins each step.
  bool by_range = false;    // Otherwise by launch pattern.
  std::vector<Step> steps;  // By time. At least one is steady.
  size_t warm_up = 0;       // How many of the first steps are not yet steady.
  int64_t start_up_ns = 0;
  int64_t warm_up_ns = 0;
  std::vector<StepSort> sorts;  // The most steady time first. One may have no steady step.

  std::span<const Step> steady() const { return std::span(steps).subspan(warm_up); }
  // The sort that "a step" means.
  const StepSort& main_sort() const { return sorts.front(); }
  // Adds it if it is new.
  size_t sort_named(std::string_view sort);
};

// Around a predicted saving.
struct SavingRange {
  int64_t least_ns = 0;
  int64_t most_ns = 0;
};

struct RankedFinding {
  Finding finding;  // Its saving is for this fix alone, with the profiler's cost taken out.
  std::string assumes;
  std::optional<int64_t> predicted_ns;  // The analysed time after the fix, with no profiler.
  std::optional<Interval> moment;       // One typical instance.
  std::optional<EventId> event;
  std::optional<int64_t> measured_kernel_id;  // For a kernel rule, the launch that has counters.
  std::optional<int64_t> share_of_ns;         // The job's steady time, if the saving is of that.
  std::optional<SavingRange> range;
  bool changes_results = false;   // The fix gives other numbers, beyond the order of rounding.
  double least_share = 0;         // Of the steady state: what it must save to be told.
  bool is_of_own_kernel = false;  // It is told beside any other finding, however little it saves.
};

struct KernelSummary {
  std::string name;
  std::string short_name;
  std::string kind;  // products, attention, convolution, reduction, elementwise, communication...
  int64_t launches = 0;
  int64_t total_ns = 0;
  int64_t critical_ns = 0;  // Its time on the critical path.
  std::string bound = "unknown";
  std::string outlook;
  std::optional<int64_t> measured_kernel_id;
  int64_t settled_ns =
      0;  // The part of its time for which more repeats would give no more counters.
  std::optional<int64_t> floor_ns;  // Of the launches in `total_ns`, if their work is known.
  std::string time_spent;           // Its main stall and hottest lines, as a sentence.
};

struct NamedTime {
  std::string name;
  int64_t count = 0;
  int64_t total_ns = 0;
};

struct Prediction {
  std::string question;
  std::string assumes;
  int64_t predicted_ns = 0;
  int64_t saving_ns = 0;
};

// A kernel's time above its floor that no finding accounts for.
struct UnexplainedTime {
  std::string kernel;
  std::string place;    // " at model.py:12", or nothing.
  std::string outlook;  // What its counters say, if it has any.
  int64_t excess_ns = 0;
};

// How short the steady state could be, with no profiler. The first three add up to its length.
struct Floor {
  int64_t floor_ns = 0;
  int64_t busy_above_ns = 0;
  int64_t idle_ns = 0;
  int64_t unknown_ns = 0;  // The part of the floor that is only the measured time of unknown work.
  // What is left above the floor after all fixes. It is zero where that is near the floor.
  int64_t unexplained_ns = 0;
  int64_t unexplained_idle_ns = 0;
  std::vector<UnexplainedTime> unexplained_kernels;  // The few largest.
  std::optional<double> mfu;  // The FLOPs of matmuls, convolutions and attention, over the peak.
};

// Consecutive steps of the main sort that are much slower than is usual in the run.
struct SlowSteps {
  int64_t first = 0;  // These two are steps' ids.
  int64_t last = 0;
  Interval time;
  int64_t step_ns = 0;  // This and the next are means.
  int64_t usual_step_ns = 0;
  double lost_share = 0;  // Of the time of all steady steps.
  std::string cause;      // What grows the most in them, if the run has GPU work.
};

struct Analysis {
  std::string command;
  std::string range;          // What the analysis was limited to, if anything.
  std::string part;           // What --steps or --time chose, if anything.
  IntervalSet window;         // The analysed time: the run, or that range with its GPU work.
  IntervalSet steady;         // The part of it that the rules and tables cover.
  int64_t wall_ns = 0;        // The window's length.
  int64_t simulated_ns = 0;   // The unchanged graph, simulated.
  int64_t unprofiled_ns = 0;  // Simulated with the profiler's cost taken out.
  // The steady state's part of that, which savings are shares of.
  int64_t steady_unprofiled_ns = 0;
  // The median steady step with no profiler. Known only from steps that ran with tracing off.
  std::optional<int64_t> step_ns;

  std::vector<std::string> caveats;  // What spoils the measurement or is missing from it.
  std::string measuring_command;     // It would measure the kernels that lack counters.
  size_t invalidating_warnings = 0;  // How many of them, the first, are of the former sort.
  std::string limit;                 // What limits the program, in a sentence.
  std::vector<TimeSplit> devices;
  std::vector<TimeSplit> steady_devices;
  std::optional<Steps> steps;
  std::optional<SlowSteps> slow_steps;
  std::optional<Floor> floor;

  std::vector<RankedFinding> findings;        // The largest saving first.
  std::optional<int64_t> combined_saving_ns;  // All the fixes in one simulation.
  // Fixes that pay only once those are made. `question` says what to do.
  std::vector<Prediction> suggestions;
  std::vector<Prediction> predictions;  // Each what-if and, if there are several, all at once.

  std::vector<KernelSummary> kernels;  // These and the next: the most time first.
  std::vector<NamedTime> kernel_kinds;
  std::vector<NamedTime> operators;  // GPU time by the innermost range or library call.
  std::vector<PathShare> path_shares;

  // Only an EventReader sees these two.
  std::vector<IdleGap> gaps;               // By device, then time.
  std::vector<PathSegment> critical_path;  // By time, with no hole.
  std::vector<std::string> names;

  // What savings are shares of. Start-up grows negligible in a longer run, so it is left out.
  int64_t base_ns() const { return devices.empty() ? wall_ns : steady_unprofiled_ns; }
  // How many times as fast the steady state becomes.
  std::optional<double> speedup(std::optional<int64_t> saving_ns) const;
  // The part of a time in the steady state that falls to one step, if it is made of steps.
  std::optional<int64_t> per_step_ns(int64_t steady_ns) const;
  bool is_by_step() const { return per_step_ns(0).has_value(); }
};

}  // namespace warpglass
