// Adds marks: the moments whose simulated times are wanted.
#include <algorithm>

#include "analysis/timeline/loading.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

// A process with less of the GPU time than this, such as a launcher, does not set the run's end.
constexpr double kLeastProcessShare = 0.01;

Index add_mark(Timeline& timeline, Index thread, int64_t time_ns) {
  timeline.calls.push_back({{time_ns, time_ns}, 0, thread});
  return count_of(timeline.calls) - 1;
}

}  // namespace

// Each process ends on the thread that last waited for the GPU or gave it work.
void mark_whole_run(Timeline& timeline) {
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
  for (size_t process = 0; process < last.size(); ++process) {
    if (last[process].thread != kNone && gpu_ns[process] >= kLeastProcessShare * all_ns) {
      timeline.analysed_spans.push_back(
          {add_mark(timeline, last[process].thread, first_ns),
           add_mark(timeline, last[process].thread, timeline.time.end_ns)});
    }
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
      timeline.analysed_spans.push_back(
          {add_mark(timeline, thread, time.start_ns), add_mark(timeline, thread, time.end_ns)});
    }
  }
  if (timeline.analysed_spans.empty()) {
    const auto nearest = nearest_words(wanted, vector_of(timeline.range_types, &RangeType::name));
    fail("no thread of this report opens a range named `{}`. {}", wanted,
         nearest.empty() ? "It has no ranges: leave --range out."
                         : text("The nearest names are: {}.", join(nearest, ", ")));
  }
}

// A thread that blocks before its first CUDA call is placed by when it began to.
void mark_thread_births(Timeline& timeline, const std::vector<OsCall>& os_calls) {
  std::vector<int64_t> first_call_ns(timeline.threads.size(), INT64_MAX);
  for (const Call& call : timeline.calls) {
    first_call_ns[call.thread] = std::min(first_call_ns[call.thread], call.time.start_ns);
  }
  std::vector<int64_t> first_ns = first_call_ns;
  for (const OsCall& call : os_calls) {
    first_ns[call.thread] = std::min(first_ns[call.thread], call.span.time.start_ns);
  }
  for (Index thread = 0; thread < count_of(timeline.threads); ++thread) {
    if (first_call_ns[thread] != INT64_MAX && first_ns[thread] < first_call_ns[thread]) {
      add_mark(timeline, thread, first_ns[thread]);
    }
  }
}

}  // namespace warpglass
