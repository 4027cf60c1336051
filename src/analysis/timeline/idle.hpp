// How each GPU's time splits, and why it was idle.
#pragma once

#include <map>

#include "analysis/graph/graph.hpp"

namespace warpglass {

// What stood behind the steady state's idle time of one cause, over all GPUs.
struct Blame {
  int64_t idle_ns = 0;
  int64_t gaps = 0;
  std::map<Index, int64_t> by_span_name;
  std::map<int32_t, int64_t> by_stack;         // Of the waits, and of samples of the idle thread.
  std::map<int32_t, int64_t> by_worker_stack;  // Of samples of the threads that it waited for.
  std::vector<Interval> examples;              // Some of the gaps.
};
using Blames = std::array<Blame, kCauseCount>;

// Fills in `devices` and `steady_devices`, and with `keeps_events` also `gaps`.
Blames explain_idle_time(const Timeline& timeline, const Graph& graph, bool keeps_events,
                         Analysis& analysis);

// What a call is, as a cause of idle time.
Cause cause_of_call(const Timeline& timeline, Index call);

// Visits `(cause, part, span or null, thread)` for parts that cover `time`, which lies in the gap
// before `call`. Where its thread waits to be handed over to, and the other thread is itself held
// up after its last call, that is the cause, and the part is that thread's.
template <class Visitor>
void for_each_activity(const Timeline& timeline, const Graph& graph, Index call, Interval time,
                       const Visitor& visit) {
  const Graph::CallNode& node = graph.calls[call];
  const Index thread = timeline.calls[call].thread;
  const auto visit_span = [&](const HostSpan& span, Interval part) {
    if (span.cause == Cause::kOtherThread && node.started_by != kNone) {
      const Call& source = timeline.calls[node.started_by];
      const Interval rest{std::max(part.start_ns, source.time.end_ns), part.end_ns};
      for (const HostSpan& held : spans_within(timeline.threads[source.thread], rest)) {
        const Interval both{std::max(held.time.start_ns, rest.start_ns),
                            std::min(held.time.end_ns, rest.end_ns)};
        if (both.length() > 0 && held.cause != Cause::kOtherThread &&
            held.cause != Cause::kRequests) {
          if (both.start_ns > part.start_ns) {
            visit(span.cause, Interval{part.start_ns, both.start_ns}, &span, thread);
          }
          visit(held.cause, both, &held, source.thread);
          part.start_ns = both.end_ns;
        }
      }
    }
    if (part.length() > 0) {
      visit(span.cause, part, &span, thread);
    }
  };
  const Cause plain = node.follows_closely ? Cause::kLaunch : Cause::kCpu;
  for (const HostSpan& span : spans_within(timeline.threads[thread], time)) {
    if (span.time.start_ns > time.start_ns) {
      visit(plain, Interval{time.start_ns, span.time.start_ns}, nullptr, thread);
      time.start_ns = span.time.start_ns;
    }
    const int64_t end_ns = std::min(span.time.end_ns, time.end_ns);
    visit_span(span, {time.start_ns, end_ns});
    time.start_ns = end_ns;
  }
  if (time.length() > 0) {
    visit(plain, time, nullptr, thread);
  }
}

}  // namespace warpglass
