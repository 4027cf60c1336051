// Where what is analysed begins and ends: the marks, whose simulated times are wanted.
#include <algorithm>

#include "analysis/timeline/loading.hpp"
#include "analysis/timeline/range_loops.hpp"
#include "base/projections.hpp"

namespace warpglass {
namespace {

// A process with less of the GPU time than this, such as a launcher, does not set the run's end.
constexpr double kLeastProcessShare = 0.01;

Index add_mark(Timeline& timeline, Index thread, int64_t time_ns) {
  timeline.calls.push_back({{time_ns, time_ns}, 0, thread});
  return count_of(timeline.calls) - 1;
}

// When the innermost of the user's ranges or steps around a moment ends.
std::optional<int64_t> end_of_own_range(const Timeline& timeline, Index thread, int64_t time_ns) {
  std::optional<int64_t> end_ns;
  for (const Range& range : timeline.threads[thread].ranges) {
    if (range.time.contains(time_ns) && is_own_range(timeline.range_types[range.type])) {
      end_ns = std::min(end_ns.value_or(INT64_MAX), range.time.end_ns);
    }
  }
  return end_ns;
}

// A program need not wait for its last work, and a recording may stop before it does. The run still
// ends only once that work has, so the thread is taken to wait for it, unless it is seen to be at
// its own work for longer. `last` is its last call that counts. With `goes_on`, the process uses
// the GPU again after the part that was read, so all the rest of that part is its own work.
void mark_final_wait(Timeline& timeline, const Call& last, int64_t gpu_end_ns, bool goes_on) {
  Interval wait{last.time.end_ns, gpu_end_ns};
  int64_t launch_ns = INT64_MIN;
  for (const Call& call : timeline.calls) {
    const CallCategory category = timeline.type_of(call).category;
    if (call.thread != last.thread || category == CallCategory::kTrivial) {
      continue;
    }
    if (is_wait(category) && call.time.end_ns >= gpu_end_ns) {
      return;
    }
    if (call.time.start_ns < gpu_end_ns && call.time.start_ns >= launch_ns) {
      launch_ns = call.time.start_ns;
      wait.start_ns = call.time.end_ns;
    }
  }
  const int64_t host_end_ns = goes_on
                                  ? timeline.time.end_ns
                                  : end_of_own_range(timeline, last.thread, launch_ns).value_or(0);
  if (wait.length() > 0 && host_end_ns <= gpu_end_ns + kLongestDelayNs) {
    timeline.calls.push_back({wait, 0, last.thread});
  }
}

}  // namespace

void forget_calls_beyond_the_end(Timeline& timeline) {
  std::vector<int64_t> last_issued_ns(timeline.processes.size(), INT64_MIN);
  for (const Op& op : timeline.ops) {
    if (op.call != kNone) {
      const Call& call = timeline.calls[op.call];
      int64_t& issued_ns = last_issued_ns[timeline.process_of(call)];
      issued_ns = std::max({issued_ns, call.time.start_ns + 1, call.time.end_ns});
    }
  }
  const std::vector<Index> final_ops = timeline.final_ops();
  std::vector<int64_t> beyond_ns(timeline.processes.size(), INT64_MAX);
  for (const Call& call : timeline.calls) {
    const Index process = timeline.process_of(call);
    const CallCategory category = timeline.type_of(call).category;
    if ((category == CallCategory::kLaunch || category == CallCategory::kGraphLaunch) &&
        last_issued_ns[process] != INT64_MIN && call.time.start_ns >= last_issued_ns[process] &&
        final_ops[process] != kNone &&
        call.time.start_ns < timeline.ops[final_ops[process]].time.end_ns) {
      beyond_ns[process] = std::min(beyond_ns[process], call.time.start_ns);
    }
  }
  const Index forgotten = count_of(timeline.call_types);
  timeline.call_types.emplace_back();
  for (Call& call : timeline.calls) {
    call.type = call.time.start_ns >= beyond_ns[timeline.process_of(call)] ? forgotten : call.type;
  }
}

// Each process ends on the thread that last waited for the GPU or gave it work.
void mark_whole_run(Timeline& timeline, Index feeder, std::span<const int64_t> last_driven_ns) {
  std::vector<int64_t> gpu_ns(timeline.processes.size());
  int64_t all_ns = 0;
  int64_t first_ns = timeline.time.start_ns;
  for (const Op& op : timeline.ops) {
    gpu_ns[timeline.streams[op.stream].process] += op.time.length();
    all_ns += op.time.length();
    first_ns = std::min(first_ns, op.time.start_ns);
  }
  std::vector<Call> last(timeline.processes.size(), Call{.thread = kNone});
  for (const Call& call : timeline.calls) {
    const CallCategory category = timeline.type_of(call).category;
    Call& latest = last[timeline.process_of(call)];
    first_ns = std::min(first_ns, call.time.start_ns);
    if (category != CallCategory::kTrivial && category != CallCategory::kSetUp &&
        (latest.thread == kNone || call.time.start_ns > latest.time.start_ns)) {
      latest = call;
    }
  }
  const std::vector<Index> final_ops = timeline.final_ops();
  for (size_t process = 0; process < last.size(); ++process) {
    if (last[process].thread != kNone && gpu_ns[process] >= kLeastProcessShare * all_ns) {
      if (final_ops[process] != kNone) {
        mark_final_wait(timeline, last[process], timeline.ops[final_ops[process]].time.end_ns,
                        timeline.chosen && last_driven_ns[process] >= timeline.chosen->time.end_ns);
      }
      timeline.analysed_spans.push_back(
          {add_mark(timeline, last[process].thread, first_ns),
           add_mark(timeline, last[process].thread, timeline.time.end_ns)});
    }
  }
  if (timeline.analysed_spans.empty() && feeder != kNone) {
    timeline.analysed_spans.push_back(
        {add_mark(timeline, feeder, first_ns), add_mark(timeline, feeder, timeline.time.end_ns)});
  }
}

void mark_range(Timeline& timeline, const std::string& wanted) {
  const std::vector<bool> is_wanted = vector_of(
      timeline.range_types, [&](const RangeType& type) { return names_range(wanted, type); });
  for (Index thread = 0; thread < count_of(timeline.threads); ++thread) {
    std::vector<Interval> found;
    for (const Range& range : timeline.threads[thread].ranges) {
      if (is_wanted[range.type]) {
        found.push_back(range.time);
      }
    }
    const IntervalSet outermost(std::move(found));
    for (const Interval& time : outermost.intervals()) {
      timeline.analysed_spans.push_back({add_mark(timeline, thread, time.start_ns),
                                         add_mark(timeline, thread, time.end_ns), true});
    }
  }
}

// A thread that blocks before its first CUDA call is placed by when it began to.
void mark_thread_births(Timeline& timeline, const std::vector<OsCallSpan>& os_calls) {
  std::vector<int64_t> first_call_ns(timeline.threads.size(), INT64_MAX);
  for (const Call& call : timeline.calls) {
    first_call_ns[call.thread] = std::min(first_call_ns[call.thread], call.time.start_ns);
  }
  std::vector<int64_t> first_ns = first_call_ns;
  for (const OsCallSpan& call : os_calls) {
    first_ns[call.thread] = std::min(first_ns[call.thread], call.span.time.start_ns);
  }
  for (Index thread = 0; thread < count_of(timeline.threads); ++thread) {
    if (first_call_ns[thread] != INT64_MAX && first_ns[thread] < first_call_ns[thread]) {
      add_mark(timeline, thread, first_ns[thread]);
    }
  }
}

}  // namespace warpglass
