// CUDA's ordering rules, applied to the calls in the order in which they were made.
#include <algorithm>
#include <map>

#include "analysis/graph/graph.hpp"

namespace warpglass {
namespace {

// A wait for a whole device looks at this many streams, those used last. Older ones are long idle.
constexpr size_t kRecentStreams = 64;
// The driver queues about a thousand launches and then blocks; fewer where their arguments are
// large.
constexpr int64_t kFullQueueOps = 200;
// A launch that takes this long with a full queue was blocked. An unhindered one takes 2 to 10 µs.
constexpr int64_t kBlockedLaunchNs = 15'000;

class OrderFinder {
 public:
  explicit OrderFinder(const Timeline& timeline)
      : timeline_(timeline),
        streams_(timeline.streams.size()),
        recent_(timeline.processes.size()),
        final_ops_(timeline.final_ops()) {}

  Ordering find() {
    auto target = timeline_.targets.begin();
    Index unlinked = 0;
    for (Index call = 0; call < count_of(timeline_.calls); ++call) {
      for (; unlinked < count_of(timeline_.ops) &&
             timeline_.ops[unlinked].time.start_ns < timeline_.calls[call].time.start_ns;
           ++unlinked) {
        if (const Op& op = timeline_.ops[unlinked];
            op.call == kNone && timeline_.type_of(op).kind != OpType::kMigration) {
          issue(unlinked);
        }
      }
      while (target != timeline_.targets.end() && target->call < call) {
        ++target;
      }
      const bool has_target = target != timeline_.targets.end() && target->call == call;
      visit(call, has_target ? *target : CallTarget{call, kNone, -1});
    }
    std::ranges::stable_sort(ordering_.between_ops, {}, &Ordering::Link::to);
    return std::move(ordering_);
  }

 private:
  struct StreamState {
    std::vector<Index> issued;
    size_t finished = 0;         // Of those, as of the last look.
    std::vector<Index> awaited;  // Through events, by the next operation.
  };

  void visit(Index call, const CallTarget& target) {
    const CallType& type = timeline_.type_of(timeline_.calls[call]);
    const std::pair event(timeline_.process_of(timeline_.calls[call]), target.event);
    switch (type.category) {
      case CallCategory::kEventRecord:
        if (target.stream != kNone) {
          events_[event] = frontier(target.stream);
        }
        break;
      case CallCategory::kStreamOrder:
        if (target.stream != kNone) {
          await(streams_[target.stream], events_[event]);
        }
        break;
      case CallCategory::kEventWait:
        if (const auto found = events_.find(event); found != events_.end() && target.event >= 0) {
          wait_for(call, found->second);
        } else {
          wait_for_last_finished(call);
        }
        break;
      case CallCategory::kStreamWait:
        if (target.stream != kNone && !timeline_.streams[target.stream].is_default) {
          wait_for(call, frontier(target.stream));
        } else {
          wait_for_all(call);
        }
        break;
      case CallCategory::kDeviceWait:
        wait_for_all(call);
        break;
      case CallCategory::kFree:
        if (!type.is_async) {
          wait_for_all(call);
        }
        break;
      default:
        visit_issuing(call, type);
    }
  }

  void visit_issuing(Index call, const CallType& type) {
    const std::span<const Index> ops = timeline_.ops_of(call);
    if (ops.empty()) {
      wait_if_closing(call, type);
      return;
    }
    const Interval time = timeline_.calls[call].time;
    const Op& last = timeline_.ops[ops.back()];
    const OpType& op_type = timeline_.type_of(last);
    const bool is_copy = type.category == CallCategory::kCopy && op_type.crosses_host();
    if (is_copy && (!type.is_async || op_type.is_pageable) && last.time.start_ns < time.end_ns) {
      ordering_.waits.push_back({call, ops.back(), EdgeKind::kWait});
    } else if (is_copy && !type.is_async) {
      wait_for(call, frontier(last.stream));
    } else if (time.length() > kBlockedLaunchNs &&
               ((is_copy && op_type.is_pageable) || queued_ops(call) >= kFullQueueOps)) {
      wait_for_last_finished(call);
    }
    for (const Index op : ops) {
      issue(op);
    }
    // `diagnose` lets the GPU catch up inside a launch, to tell how long the steps take.
    if (!is_copy && time.length() > kBlockedLaunchNs && last.time.end_ns <= time.end_ns &&
        timeline_.threads[timeline_.calls[call].thread].is_profilers(time)) {
      wait_for_all(call);
    }
  }

  // The final mark, or a call that tears down, sees the process's last work out.
  void wait_if_closing(Index index, const CallType& type) {
    const Call& call = timeline_.calls[index];
    const Index op = final_ops_[timeline_.process_of(call)];
    if ((call.type == Call::kMarkType || type.category == CallCategory::kSetUp) && op != kNone &&
        call.time.contains(timeline_.ops[op].time.end_ns - 1)) {
      wait_for(index, {&op, 1});
      wait_for_all(index);
    }
  }

  void issue(Index op) {
    const Index index = timeline_.ops[op].stream;
    const GpuStream& stream = timeline_.streams[index];
    StreamState& state = streams_[index];
    for (const Index earlier : state.awaited) {
      ordering_.between_ops.push_back({op, earlier, EdgeKind::kEvent});
    }
    state.awaited.clear();
    std::vector<Index>& recent = recent_[stream.process];
    if (recent.empty() || recent.back() != index) {
      // Only the streams used since this one can hold work that it is not already behind.
      for (auto other = recent.rbegin(); other != recent.rend() && *other != index; ++other) {
        const GpuStream& theirs = timeline_.streams[*other];
        if (theirs.device == stream.device && ((stream.is_default && theirs.is_blocking) ||
                                               (stream.is_blocking && theirs.is_default))) {
          ordering_.between_ops.push_back(
              {op, streams_[*other].issued.back(), EdgeKind::kDefaultStream});
        }
      }
      std::erase(recent, index);
      recent.push_back(index);
      if (recent.size() > kRecentStreams) {
        recent.erase(recent.begin());
      }
    }
    state.issued.push_back(op);
  }

  // What must finish for the stream to be idle.
  std::vector<Index> frontier(Index stream) const {
    std::vector<Index> ops = streams_[stream].awaited;
    if (!streams_[stream].issued.empty()) {
      ops.push_back(streams_[stream].issued.back());
    }
    return ops;
  }

  // Keeps one operation of each stream: the later stands for the earlier.
  void await(StreamState& state, const std::vector<Index>& ops) const {
    for (const Index op : ops) {
      const auto known =
          std::ranges::find(state.awaited, timeline_.ops[op].stream,
                            [&](Index other) { return timeline_.ops[other].stream; });
      if (known == state.awaited.end()) {
        state.awaited.push_back(op);
      } else {
        *known = std::max(*known, op);
      }
    }
  }

  // Work that outlasted the call was not waited for. The two clocks can differ by a little.
  void wait_for(Index call, std::span<const Index> ops) {
    constexpr int64_t kClockSkewNs = 20'000;
    for (const Index op : ops) {
      if (timeline_.ops[op].time.end_ns <= timeline_.calls[call].time.end_ns + kClockSkewNs) {
        ordering_.waits.push_back({call, op, EdgeKind::kWait});
      }
    }
  }

  void wait_for_all(Index call) {
    for (const Index stream : recent_[timeline_.process_of(timeline_.calls[call])]) {
      wait_for(call, {&streams_[stream].issued.back(), 1});
    }
  }

  // For a call that blocked on something unrecorded: the last operation that ended during it.
  void wait_for_last_finished(Index call) {
    const Interval time = timeline_.calls[call].time;
    const auto end = [&](Index op) { return timeline_.ops[op].time.end_ns; };
    Index last = kNone;
    for (const Index stream : recent_[timeline_.process_of(timeline_.calls[call])]) {
      const std::vector<Index>& issued = streams_[stream].issued;
      const auto after = std::ranges::upper_bound(issued, time.end_ns, {}, end);
      if (after != issued.begin() && end(after[-1]) > (last == kNone ? time.start_ns : end(last))) {
        last = after[-1];
      }
    }
    if (last != kNone) {
      ordering_.waits.push_back({call, last, EdgeKind::kWait});
    }
  }

  int64_t queued_ops(Index call) {
    int64_t queued = 0;
    for (const Index stream : recent_[timeline_.process_of(timeline_.calls[call])]) {
      StreamState& state = streams_[stream];
      while (state.finished < state.issued.size() &&
             timeline_.ops[state.issued[state.finished]].time.end_ns <=
                 timeline_.calls[call].time.start_ns) {
        ++state.finished;
      }
      queued += static_cast<int64_t>(state.issued.size() - state.finished);
    }
    return queued;
  }

  const Timeline& timeline_;
  std::vector<StreamState> streams_;
  std::vector<std::vector<Index>> recent_;  // Each process's streams, the last used last.
  std::vector<Index> final_ops_;
  std::map<std::pair<Index, int64_t>, std::vector<Index>> events_;
  Ordering ordering_;
};

}  // namespace

Ordering find_ordering(const Timeline& timeline) { return OrderFinder(timeline).find(); }

}  // namespace warpglass
