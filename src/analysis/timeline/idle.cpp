#include "analysis/timeline/idle.hpp"

#include "analysis/graph/critical_path.hpp"

namespace warpglass {
namespace {

constexpr size_t kExampleGaps = 1000;

struct DeviceWork {
  IntervalSet kernels;
  IntervalSet copies;
  IntervalSet communication;
  std::vector<Index> ops;
};

TimeSplit split_of(const GpuDevice& device, const DeviceWork& work, const IntervalSet& busy,
                   const IntervalSet& time) {
  const int64_t busy_ns = busy.length_within(time);
  const auto alone_ns = [&](const IntervalSet& ours, const IntervalSet& a, const IntervalSet& b) {
    return ours.empty()             ? 0
           : a.empty() && b.empty() ? busy_ns
                                    : busy_ns - a.unite(b).length_within(time);
  };
  TimeSplit split{device.id, device.name};
  split.kernel_ns = alone_ns(work.kernels, work.copies, work.communication);
  split.copy_ns = alone_ns(work.copies, work.kernels, work.communication);
  split.communication_ns = alone_ns(work.communication, work.kernels, work.copies);
  split.overlap_ns = busy_ns - split.busy_ns();
  split.idle_ns = time.length() - busy_ns;
  return split;
}

class IdleExplainer {
 public:
  IdleExplainer(const Timeline& timeline, const Graph& graph, bool keeps_events, Analysis& analysis)
      : timeline_(timeline),
        graph_(graph),
        keeps_events_(keeps_events),
        analysis_(analysis),
        names_(timeline) {}

  Blames explain() {
    find_lock_waits();
    std::vector<DeviceWork> devices(timeline_.devices.size());
    for (DeviceWork& work : devices) {
      work.kernels.reserve(timeline_.ops.size() / devices.size());
    }
    for (Index index = 0; index < count_of(timeline_.ops); ++index) {
      const Op& op = timeline_.ops[index];
      DeviceWork& work = devices[timeline_.device_of(op)];
      const OpType::Kind kind = timeline_.type_of(op).kind;
      (kind == OpType::kKernel          ? work.kernels
       : kind == OpType::kCommunication ? work.communication
                                        : work.copies)
          .append(op.own_time());
      work.ops.push_back(index);
    }
    for (size_t device = 0; device < devices.size(); ++device) {
      if (!devices[device].ops.empty() || timeline_.devices[device].has_work) {
        explain_device(timeline_.devices[device], devices[device]);
      }
    }
    return std::move(blames_);
  }

 private:
  struct Part {
    Cause cause;
    Interval time;
    Index thread = kNone;
    const HostSpan* span = nullptr;
    Index name = 0;
  };

  // A thread that computes while it keeps another feeder from a lock is a case of contention.
  void find_lock_waits() {
    for (const HostProcess& process : timeline_.processes) {
      std::vector<Interval> waits;
      for (const Index thread : process.threads) {
        for (const HostSpan& span : timeline_.threads[thread].spans) {
          if (span.cause == Cause::kLock) {
            waits.push_back(span.time);
          }
        }
      }
      lock_waits_.emplace_back(std::move(waits));
    }
  }

  void explain_device(const GpuDevice& device, const DeviceWork& work) {
    IntervalSet busy;
    busy.reserve(work.ops.size());
    IntervalSet slowed;
    for (const Index index : work.ops) {
      const Op& op = timeline_.ops[index];
      busy.append(op.own_time());
      if (op.profiler_ns > 0) {
        slowed.append(op.time);
      }
    }
    TimeSplit& whole =
        analysis_.devices.emplace_back(split_of(device, work, busy, analysis_.window));
    TimeSplit& steady =
        analysis_.steady_devices.emplace_back(split_of(device, work, busy, analysis_.steady));
    // What tracing added to kernels is no gap, and nothing in the program is to blame for it.
    if (!slowed.empty()) {
      const IntervalSet added = slowed.subtract(busy);
      const auto cause = static_cast<size_t>(Cause::kProfiler);
      whole.idle_by_cause[cause] += added.length_within(analysis_.window);
      steady.idle_by_cause[cause] += added.length_within(analysis_.steady);
      busy = busy.unite(slowed);
    }
    auto next = work.ops.begin();
    const auto explain_gaps = [&](const IntervalSet& time, bool is_steady) {
      const IntervalSet gaps = time.subtract(busy);
      next = work.ops.begin();
      for (const Interval& gap : gaps.intervals()) {
        while (next != work.ops.end() && timeline_.ops[*next].time.start_ns < gap.end_ns) {
          ++next;
        }
        find_parts(gap, next == work.ops.end() ? kNone : *next, is_steady);
        record(gap, is_steady ? &steady : nullptr, whole);
      }
    };
    const auto first_gap = static_cast<ptrdiff_t>(analysis_.gaps.size());
    explain_gaps(analysis_.steady, true);
    const auto middle = static_cast<ptrdiff_t>(analysis_.gaps.size());
    explain_gaps(analysis_.window.subtract(analysis_.steady), false);
    std::ranges::inplace_merge(analysis_.gaps.begin() + first_gap, analysis_.gaps.begin() + middle,
                               analysis_.gaps.end(), {},
                               [](const IdleGap& gap) { return gap.time.start_ns; });
  }

  // The end mark of the instance that reaches to `time_ns`, for a gap that no operation ends.
  Index mark_after(int64_t time_ns) const {
    const auto analysed =
        std::ranges::find_if(timeline_.analysed_spans, [&](const AnalysedSpan& candidate) {
          return timeline_.calls[candidate.end].time.end_ns >= time_ns;
        });
    return analysed == timeline_.analysed_spans.end() ? kNone : analysed->end;
  }

  void find_parts(Interval gap, Index next_op, bool is_steady) {
    parts_.clear();
    blocked_call_ = kNone;
    if (!is_steady) {
      const bool is_late =
          !analysis_.steady.empty() && gap.start_ns >= analysis_.steady.intervals().back().end_ns;
      parts_.push_back({is_late ? Cause::kShutdown : Cause::kStartUp, gap});
      return;
    }
    walk_back(timeline_, graph_, next_op != kNone,
              next_op != kNone ? next_op : mark_after(gap.end_ns), gap,
              [this](const PathStep& step) { add_parts(step); });
    if (blocked_call_ != kNone) {
      blame_the_wait();
    }
  }

  void add_parts(const PathStep& step) {
    switch (step.kind) {
      case PathStep::kOp:
        parts_.push_back({Cause::kOtherGpu, step.time});
        break;
      case PathStep::kProfiler:
        parts_.push_back({Cause::kProfiler, step.time});
        break;
      case PathStep::kQueueDelay:
        parts_.push_back(
            {timeline_.ops[step.node].call == kNone ? Cause::kUnknown : Cause::kQueue, step.time});
        break;
      case PathStep::kLaunchDelay:
        add_call(timeline_.ops[step.node].call, step.time);
        break;
      case PathStep::kWake:
        blocked_call_ = step.node;
        [[fallthrough]];
      case PathStep::kCall:
        add_call(step.node, step.time);
        break;
      case PathStep::kGap:
        add_gap(step);
        break;
      case PathStep::kUnknown:
        parts_.push_back({Cause::kUnknown, step.time});
    }
  }

  void add_call(Index index, Interval time) {
    const Call& call = timeline_.calls[index];
    const bool is_ours = timeline_.threads[call.thread].is_profilers(time);
    parts_.push_back({is_ours ? Cause::kProfiler : cause_of_call(timeline_, index), time,
                      call.thread, nullptr, names_.call_types + call.type});
  }

  void add_gap(const PathStep& step) {
    const IntervalSet& lock_waits = lock_waits_[timeline_.process_of(timeline_.calls[step.node])];
    for_each_activity(
        timeline_, graph_, step.node, step.time,
        [&](Cause cause, Interval time, const HostSpan* span, Index thread) {
          if (cause == Cause::kCpu && lock_waits.length_within(time) > time.length() / 2) {
            parts_.push_back({Cause::kLock, time});
          } else {
            parts_.push_back(
                {cause, time, thread, span, span != nullptr ? names_.spans + span->name : 0});
          }
        });
  }

  // Had the thread not been blocked, it would have done this much of its work while the GPU ran.
  void blame_the_wait() {
    const Call& call = timeline_.calls[blocked_call_];
    const Cause cause = cause_of_call(timeline_, blocked_call_);
    int64_t left_ns =
        timeline_.ops[graph_.calls[blocked_call_].ended_by].time.end_ns - call.time.start_ns;
    for (size_t i = parts_.size(); i > 0 && left_ns > 0; --i) {
      Part& part = parts_[i - 1];
      if (part.cause == Cause::kCpu || part.cause == Cause::kLaunch) {
        const int64_t start_ns = part.time.start_ns;
        const int64_t taken_ns = std::min(left_ns, part.time.length());
        left_ns -= taken_ns;
        part.time.start_ns += taken_ns;
        parts_.push_back({cause == Cause::kLaunch ? Cause::kSync : cause,
                          {start_ns, start_ns + taken_ns},
                          kNone,
                          nullptr,
                          names_.call_types + call.type});
      }
    }
  }

  void record(Interval gap, TimeSplit* steady, TimeSplit& whole) {
    const Part* main = &parts_.front();
    std::array<int64_t, kCauseCount> totals;
    for (const Part& part : parts_) {
      totals[static_cast<size_t>(part.cause)] = 0;
    }
    for (const Part& part : parts_) {
      const auto cause = static_cast<size_t>(part.cause);
      totals[cause] += part.time.length();
      whole.idle_by_cause[cause] += part.time.length();
      if (steady != nullptr) {
        steady->idle_by_cause[cause] += part.time.length();
        blame(part);
      }
    }
    for (const Part& part : parts_) {
      const auto weight = [&](const Part& of) {
        return std::pair(totals[static_cast<size_t>(of.cause)], of.time.length());
      };
      main = weight(part) > weight(*main) ? &part : main;
    }
    if (Blame& blame = blames_[static_cast<size_t>(main->cause)];
        steady != nullptr && ++blame.gaps <= static_cast<int64_t>(kExampleGaps)) {
      blame.examples.push_back(gap);
    }
    if (keeps_events_) {
      analysis_.gaps.push_back({gap, main->name, static_cast<int16_t>(whole.device), main->cause});
    }
  }

  void blame(const Part& part) {
    Blame& blame = blames_[static_cast<size_t>(part.cause)];
    blame.idle_ns += part.time.length();
    if (part.thread == kNone || part.cause == Cause::kLaunch) {
      return;
    }
    if (part.span != nullptr) {
      blame.by_span_name[part.span->name] += part.time.length();
      if (part.span->stack != 0) {
        blame.by_stack[part.span->stack] += part.time.length();
      }
    }
    const bool has_workers = part.cause == Cause::kLoader || part.cause == Cause::kGil ||
                             (part.span != nullptr && part.span->is_elsewhere);
    for (const CpuSample& sample : timeline_.samples_within(part.time)) {
      if (sample.thread == part.thread) {
        blame.by_stack[sample.stack] += sample.weight_ns;
      } else if (has_workers &&
                 (part.cause == Cause::kLoader || timeline_.threads[sample.thread].process ==
                                                      timeline_.threads[part.thread].process)) {
        blame.by_worker_stack[sample.stack] += sample.weight_ns;
      }
    }
  }

  const Timeline& timeline_;
  const Graph& graph_;
  bool keeps_events_;
  Analysis& analysis_;
  NameOffsets names_;
  std::vector<IntervalSet> lock_waits_;  // For each process.
  std::vector<Part> parts_;              // Of the gap at hand, the latest first.
  Index blocked_call_ = kNone;           // The wait that ended as that gap began.
  Blames blames_;
};

}  // namespace

Cause cause_of_call(const Timeline& timeline, Index call) {
  const CallType& type = timeline.type_of(timeline.calls[call]);
  switch (type.category) {
    case CallCategory::kAllocate:
    case CallCategory::kFree:
      return Cause::kAllocation;
    case CallCategory::kCopy:
      return Cause::kCopy;
    case CallCategory::kSetUp:
      return type.name.find("Load") != std::string::npos || type.name.starts_with("cuLink")
                 ? Cause::kCompilation
                 : Cause::kSetUp;
    default:
      return is_wait(type.category) ? Cause::kSync : Cause::kLaunch;
  }
}

Blames explain_idle_time(const Timeline& timeline, const Graph& graph, bool keeps_events,
                         Analysis& analysis) {
  return IdleExplainer(timeline, graph, keeps_events, analysis).explain();
}

}  // namespace warpglass
