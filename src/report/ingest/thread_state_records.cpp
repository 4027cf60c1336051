// Turns the changes of threads' states into spans.

#include <array>

#include "journal/host_records.hpp"
#include "report/ingest/record_reader.hpp"

namespace warpglass {
namespace {

// By SchedulerState.
constexpr std::array<std::string_view, 3> kStateNames = {"running", "waiting", "preempted"};

class ThreadStateReader : public RecordReader {
 public:
  explicit ThreadStateReader(Run& run)
      : run_(run),
        states_(run.report.table("thread_states", "start_ns, duration_ns, thread_id, cpu, state")) {
  }

  void read(const Record& record, Source& /*source*/) override {
    if (record.type() == ThreadStateRecord::kType) {
      change_state(record.as<ThreadStateRecord>());
    } else if (record.type() == ThreadNameRecord::kType) {
      rename(record.as<ThreadNameRecord>().moment, record.tail<ThreadNameRecord>());
    } else {
      const auto throttling = record.as<ThrottlingRecord>();
      const int64_t start_ns = run_.clocks.from_monotonic(throttling.start_ns);
      if (run_.is_in_window(start_ns)) {
        run_.report.table("cpu_throttling", "run_id, start_ns, duration_ns, throttled_ns")
            .add({run_.id, start_ns, run_.clocks.from_monotonic(throttling.end_ns) - start_ns,
                  throttling.throttled_ns});
      }
    }
  }

  void finish() override {
    for (auto& [tid, watched] : watched_) {
      end_state(watched, run_.window_end_ns.value_or(run_.clocks.latest_ns()));
    }
    // A forked child that recorded nothing itself is known only by its name.
    for (Process& process : run_.processes()) {
      if (process.command.empty() && process.threads.contains(process.pid)) {
        process.command = process.threads.at(process.pid).name;
      }
    }
  }

 private:
  struct Watched {
    std::optional<ThreadStateRecord> state;
    std::string name;
  };

  // A state is written when it ends, by which time it is known whether an exec began it.
  void end_state(Watched& watched, int64_t end_ns) {
    if (!watched.state) {
      return;
    }
    const ThreadStateRecord& state = *watched.state;
    const int64_t start_ns = std::max<int64_t>(run_.clocks.from_monotonic(state.moment.time_ns), 0);
    end_ns = std::min(end_ns, run_.window_end_ns.value_or(end_ns));
    if (end_ns > start_ns) {
      Thread& thread = run_.thread(run_.process_at(state.moment.pid, end_ns), state.moment.tid);
      if (!watched.name.empty()) {
        thread.set_system_name(watched.name);
      }
      states_.add({start_ns, end_ns - start_ns, thread.id, state.cpu, kStateNames[state.state]});
    }
  }

  void change_state(const ThreadStateRecord& change) {
    Watched& watched = watched_[change.moment.tid];
    if (watched.state && change.moment.time_ns < watched.state->moment.time_ns) {
      return;
    }
    end_state(watched, run_.clocks.from_monotonic(change.moment.time_ns));
    watched.state = change;
    if (change.state >= kStateNames.size()) {
      watched_.erase(change.moment.tid);
    }
  }

  void rename(const ThreadMoment& moment, std::string_view name) {
    watched_[moment.tid].name = name;
    const int64_t ns = run_.clocks.from_monotonic(moment.time_ns);
    if (run_.is_in_window(ns)) {
      run_.thread(run_.process_at(moment.pid, ns), moment.tid).set_system_name(name);
    }
  }

  Run& run_;
  TableWriter& states_;
  std::unordered_map<uint32_t, Watched> watched_;
};

const ReaderKind kThreadStates({ThreadStateRecord::kType, ThreadNameRecord::kType,
                                ThrottlingRecord::kType},
                               make_reader<ThreadStateReader>);

}  // namespace
}  // namespace warpglass
