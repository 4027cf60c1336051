#include "record/sessions/open_work.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace warpglass {
namespace {

// Of each kind, so that a program which never ends what it begins cannot make us grow. The driver
// itself blocks a launch at about 1,000 in one queue, but their records come in batches.
constexpr size_t kMostOpen = 4096;
constexpr size_t kMostQueued = 1 << 17;

// Correlations wrap.
bool is_up_to(uint32_t correlation, uint32_t newest) {
  return static_cast<int32_t>(newest - correlation) >= 0;
}

using OsFunctionNames = std::map<std::pair<uint32_t, uint32_t>, std::string_view>;

OsFunctionNames os_function_names(std::string_view definitions) {
  OsFunctionNames names;
  Origin origin;
  for (std::string_view records; take_batch(definitions, origin, records);) {
    for (Record record; record.take_from(records);) {
      if (record.type() == OsFunctionRecord::kType) {
        std::string_view fields = record.tail<OsFunctionRecord>();
        names[{origin.process, record.as<OsFunctionRecord>().function}] = take_field(fields);
      }
    }
  }
  return names;
}

}  // namespace

void OpenWork::read(std::string_view batches, Ticks now, double ns_per_tick) {
  ns_per_tick_ = ns_per_tick;
  Origin origin;
  for (std::string_view records; take_batch(batches, origin, records);) {
    if (origin.process == 0) {
      continue;
    }
    Process& process = processes_[origin.process];
    Thread& thread = process.threads[origin.tid];
    for (Record record; record.take_from(records);) {
      read_record(record, origin.tid, process, thread);
    }
  }
  for (auto& [number, process] : processes_) {
    settle(process, now);
  }
  std::erase_if(processes_, [](const auto& entry) {
    const Process& process = entry.second;
    return process.has_ended ||
           (process.threads.empty() && process.started.empty() && process.streams.empty());
  });
}

void OpenWork::read_record(const Record& record, uint32_t tid, Process& process, Thread& thread) {
  switch (record.type()) {
    case CallEnterRecord::kType:
      if (thread.calls.size() < kMostOpen) {
        thread.calls.push_back(record.as<CallEnterRecord>());
      }
      break;
    case CallExitRecord::kType:
      if (record.as<CallExitRecord>().result != 0) {
        withdraw_launch(process, thread);
      }
      thread.launch.reset();
      thread.calls.resize(std::max<size_t>(thread.calls.size(), 1) - 1);
      break;
    case OsWaitRecord::kType:
      thread.os_wait = record.as<OsWaitRecord>();
      break;
    case OsCallRecord::kType:
      if (thread.os_wait && thread.os_wait->start == record.as<OsCallRecord>().start) {
        thread.os_wait.reset();
      }
      break;
    case GapRecord::kType:
      thread = {};
      break;
    case LaunchQueuedRecord::kType:
      thread.launch = record.as<LaunchQueuedRecord>();
      if (auto& queue = process.streams[thread.launch->stream]; queue.size() < kMostQueued) {
        queue.push_back(*thread.launch);
      }
      break;
    case CallCapturedRecord::kType:
      withdraw_launch(process, thread);
      break;
    case KernelRecord::kType:
      note_finished(record.as<KernelRecord>().span, false, process);
      break;
    case MemoryOpRecord::kType:
      note_finished(record.as<MemoryOpRecord>().span, false, process);
      break;
    case GraphLaunchRecord::kType:
      note_finished(record.as<GraphLaunchRecord>().span, true, process);
      break;
    case RangeRecord::kType:
      begin({record.as<RangeRecord>(), std::string(record.tail<RangeRecord>()), tid}, process,
            thread);
      break;
    case PlainPushRecord::kType: {
      const auto plain = record.as<PlainPushRecord>();
      const RangeRecord push{.serial = plain.serial,
                             .ticks = plain.ticks,
                             .parent_serial = plain.parent_serial,
                             .domain = plain.domain};
      begin({push, std::string(record.tail<PlainPushRecord>()), tid}, process, thread);
      break;
    }
    case OpenRangeRecord::kType: {
      const auto open = record.as<OpenRangeRecord>();
      begin({open.range, std::string(record.tail<OpenRangeRecord>()), open.tid}, process, thread);
      break;
    }
    case RangePopRecord::kType:
      pop(record.as<RangePopRecord>(), thread);
      break;
    case RangeEndRecord::kType:
      process.range_ends.push_back(record.as<RangeEndRecord>());
      break;
    case ProcessEndRecord::kType:
      end_process(record.as<ProcessEndRecord>(), process);
      break;
    default:
      break;
  }
}

void OpenWork::begin(Range range, Process& process, Thread& thread) {
  // At a window's start, both the thread and the recorder may repeat a push.
  const bool is_known = !thread.ranges.empty() &&
                        range.record.ticks <= thread.ranges.back().record.ticks &&
                        std::ranges::any_of(thread.ranges, [&](const Range& open) {
                          return open.record.serial == range.record.serial;
                        });
  if (range.record.style == RangeRecord::kPush && thread.ranges.size() < kMostOpen && !is_known) {
    thread.ranges.push_back(std::move(range));
  } else if (range.record.style == RangeRecord::kStart) {
    const uint32_t serial = range.record.serial;
    process.started.emplace(serial, std::move(range));
  }
}

void OpenWork::pop(const RangePopRecord& pop, Thread& thread) {
  const auto found =
      std::find_if(thread.ranges.rbegin(), thread.ranges.rend(),
                   [&](const Range& open) { return open.record.serial == pop.serial; });
  if (found != thread.ranges.rend()) {
    check(*found, pop.ticks);
    thread.ranges.erase(found.base() - 1);
  }
}

void OpenWork::withdraw_launch(Process& process, Thread& thread) {
  if (const auto launch = std::exchange(thread.launch, std::nullopt)) {
    auto& queue = process.streams[launch->stream];
    const auto found = std::find_if(queue.rbegin(), queue.rend(), [&](const auto& queued) {
      return queued.correlation == launch->correlation;
    });
    if (found != queue.rend()) {
      queue.erase(found.base() - 1);
    }
  }
}

// A stream runs in order, so one record settles all before it, also those that were dropped. A
// graph's nodes run on streams of the driver's own.
void OpenWork::note_finished(const GpuSpan& span, bool is_graph, Process& process) {
  if (span.start_unix_ns == 0 || span.end_unix_ns == 0) {
    return;
  }
  if (is_graph || span.graph_node != 0) {
    if (process.finished_graphs.empty() || process.finished_graphs.back() != span.correlation) {
      process.finished_graphs.push_back(span.correlation);
    }
    return;
  }
  uint32_t& newest =
      process.newest_finished.try_emplace(span.stream, span.correlation).first->second;
  newest = is_up_to(newest, span.correlation) ? span.correlation : newest;
}

// A worker's crash may be long past when its parent ends. What it left open stays, to be listed.
void OpenWork::end_process(const ProcessEndRecord& end, Process& process) {
  const bool was_at_work = !process.streams.empty() || !process.started.empty() ||
                           std::ranges::any_of(process.threads, [](const auto& entry) {
                             return !entry.second.calls.empty() || !entry.second.ranges.empty();
                           });
  process.has_ended = end.ending != ProcessEnding::kKilled || !was_at_work || !alarm_.empty();
  if (!process.has_ended) {
    alarm_ = "A process crashed or was killed.";
  }
}

void OpenWork::settle(Process& process, Ticks now) {
  for (const RangeEndRecord& end : std::exchange(process.range_ends, {})) {
    if (const auto range = process.started.extract(end.serial)) {
      check(range.mapped(), end.ticks);
    } else if (end.ticks > now) {
      process.range_ends.push_back(end);
    }
  }
  while (process.started.size() > kMostOpen) {
    process.started.erase(process.started.begin());
  }
  std::ranges::sort(process.finished_graphs);
  for (auto& [stream, queue] : process.streams) {
    const auto newest = process.newest_finished.find(stream);
    const auto last_done = std::find_if(queue.rbegin(), queue.rend(), [&](const auto& launch) {
      return (newest != process.newest_finished.end() &&
              is_up_to(launch.correlation, newest->second)) ||
             std::ranges::binary_search(process.finished_graphs, launch.correlation);
    });
    queue.erase(queue.begin(), last_done.base());
  }
  process.finished_graphs.clear();
  process.newest_finished.clear();
  // One stream stays, as the sign that the process uses a GPU.
  std::erase_if(process.streams, [&](const auto& entry) {
    return entry.second.empty() && process.streams.size() > 1;
  });
  std::erase_if(process.threads, [](const auto& entry) {
    return entry.second.calls.empty() && entry.second.ranges.empty() && !entry.second.os_wait;
  });
  for (const auto& [serial, range] : process.started) {
    check(range, now);
  }
  for (const auto& [tid, thread] : process.threads) {
    std::ranges::for_each(thread.ranges, [&](const Range& range) { check(range, now); });
  }
}

void OpenWork::check(const Range& range, Ticks end) {
  const auto limit = range_limits_s_.find(range.name);
  if (limit != range_limits_s_.end() && alarm_.empty() && range.record.ticks >= start_ &&
      end > range.record.ticks &&
      static_cast<double>(end - range.record.ticks) * ns_per_tick_ > limit->second * 1e9) {
    alarm_ = text("The history was written because range {} passed its limit of {} s.", range.name,
                  limit->second);
  }
}

void OpenWork::repeat(BatchBuffer& records, Ticks from) const {
  for (const auto& [number, process] : processes_) {
    for (auto [serial, range] : process.started) {
      range.record.ticks = std::max(range.record.ticks, from);
      records.add({number, range.tid}, range.record, range.name);
    }
    for (const auto& [tid, thread] : process.threads) {
      for (const Range& range : thread.ranges) {
        records.add({number, tid}, range.record, range.name);
      }
      for (CallEnterRecord call : thread.calls) {
        call.ticks = std::max(call.ticks, from);
        records.add({number, tid}, call);
      }
    }
  }
}

void OpenWork::list_unfinished(BatchBuffer& records, Ticks now,
                               std::string_view definitions) const {
  OsFunctionNames os_names = os_function_names(definitions);
  const auto age_ns = [&](Ticks ticks) {
    return static_cast<int64_t>(static_cast<double>(now - std::min(ticks, now)) * ns_per_tick_);
  };
  for (const auto& [number, process] : processes_) {
    for (const auto& [tid, thread] : process.threads) {
      for (const CallEnterRecord& call : thread.calls) {
        records.add({number, tid}, OpenCallRecord{.name = call.name, .age_ns = age_ns(call.ticks)});
      }
      if (thread.os_wait) {
        records.add({number, tid}, OpenCallRecord{.age_ns = age_ns(thread.os_wait->start)},
                    os_names[{number, thread.os_wait->function}]);
      }
    }
    for (const auto& [stream, queue] : process.streams) {
      for (const LaunchQueuedRecord& launch : queue) {
        records.add({number},
                    PendingLaunchRecord{.age_ns = age_ns(launch.ticks), .launch = launch});
      }
    }
  }
}

}  // namespace warpglass
