#include "record/watch/watched_processes.hpp"

#include <set>

#include "journal/shared_memory.hpp"
#include "record/recorder/process_status.hpp"

namespace warpglass {
namespace {

// A job may start a process for each task, for weeks.
constexpr ptrdiff_t kMostEnded = 64;
// The silence of a process that is gone, but not yet closed, is no hang.
constexpr int64_t kLongestCloseNs = 60'000'000'000;

void define(WatchedProcess& process, const Record& record) {
  if (record.type() == TextRecord::kType) {
    process.texts.define(record.as<TextRecord>().id, record.tail<TextRecord>());
  } else if (record.type() == ProcessRecord::kType || record.type() == NoticeRecord::kType) {
    process.definitions += record.stored_bytes();
  }
  if (record.type() == ProcessRecord::kType && record.as<ProcessRecord>().rank >= 0) {
    process.rank = record.as<ProcessRecord>().rank;
  }
  const bool is_loss = record.type() == LossRecord::kType;
  process.lost_records += is_loss ? record.as<LossRecord>().count : 0;
  if (process.watch && (is_loss || record.type() == ProcessEndRecord::kType)) {
    process.watch->note_unseen_calls(monotonic_now_ns());
  }
}

}  // namespace

void WatchedProcesses::read(Origin origin, int pid, std::string_view records,
                            const TickScale& clock) {
  WatchedProcess& process = processes_[origin.process];
  process.pid = pid;
  int64_t ns = clock.latest().monotonic_ns;
  for (Record record; record.take_from(records) && !process.is_closed;) {
    if (origin.tid == kDefinitionsTid) {
      define(process, record);
    } else if (record.type() == WatchedEnterRecord::kType) {
      const auto enter = record.as<WatchedEnterRecord>();
      ns = clock.ns_of(enter.ticks);
      if (!process.watch) {
        process.watch = std::make_unique<ProcessWatch>(process.texts, ns, hang_ns_);
      }
      process.watch->calls().enter(origin.tid, enter.name, ns);
    } else if (!process.watch) {
      continue;
    } else if (record.type() == WatchedExitRecord::kType) {
      const auto exit = record.as<WatchedExitRecord>();
      ns = clock.ns_of(exit.ticks);
      process.watch->calls().exit(origin.tid, exit.work, ns);
    } else if (record.type() == TimedLaunchRecord::kType) {
      process.watch->add_timing(record.as<TimedLaunchRecord>(), ns);
    } else if (record.type() == GapRecord::kType) {
      process.watch->calls().skip(origin.tid);
    }
  }
  if (process.watch && !process.is_closed) {
    process.watch->take_backlog();
  }
}

void WatchedProcesses::note_ends(const ClockRecord& now) {
  // After an exec, the pid is a newer one's.
  std::set<int> taken_pids;
  ptrdiff_t ended = 0;
  for (auto entry = processes_.end(); entry != processes_.begin();) {
    WatchedProcess& process = (--entry)->second;
    if (process.end_ticks) {
      if (!std::exchange(process.is_closed, true) && process.watch) {
        process.watch->end();
      }
    } else if (!taken_pids.insert(process.pid).second || !status_of(process.pid)) {
      process.end_ticks = now.ticks;
      if (process.watch) {
        process.watch->excuse_gap(now.monotonic_ns + kLongestCloseNs);
      }
    }
    if (process.is_closed && (!process.watch || ++ended > kMostEnded)) {
      dropped_ += process.watch ? 1 : 0;
      entry = processes_.erase(entry);
    }
  }
}

void WatchedProcesses::for_each_running(const std::function<void(WatchedProcess&)>& visit) {
  for (auto& [number, process] : processes_) {
    if (process.watch && !process.is_closed) {
      visit(process);
    }
  }
}

std::vector<ProcessFigures> WatchedProcesses::figures() const {
  std::vector<ProcessFigures> all;
  for (const auto& [number, process] : processes_) {
    if (process.watch && !process.end_ticks) {
      ProcessFigures& figures = all.emplace_back(figures_of(*process.watch, process.texts));
      figures.live.pid = process.pid;
      figures.rank = process.rank;
    }
  }
  return all;
}

void WatchedProcesses::add_histories(BatchBuffer& records) const {
  const auto count_loss = [&](uint64_t count, const char* source, const char* reason) {
    records.add({}, LossRecord{.count = count}, std::string(source) + '\0' + reason);
  };
  for (const auto& [number, process] : processes_) {
    records.add_stored({number, kDefinitionsTid}, process.definitions);
    if (process.watch) {
      add_history(records, {number}, *process.watch, process.texts);
    }
    if (process.end_ticks) {
      records.add({number},
                  ProcessEndRecord{.ending = ProcessEnding::kExit, .ticks = *process.end_ticks});
    }
    count_loss(process.lost_records, "records",
               "the program wrote them, two for each call, faster than the recorder took them");
  }
  count_loss(dropped_, "processes", "only the latest of those that have ended are kept");
}

}  // namespace warpglass
