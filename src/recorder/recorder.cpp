#include "recorder/recorder.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/error.hpp"
#include "recorder/control_file.hpp"
#include "recorder/followed_processes.hpp"
#include "recorder/process_status.hpp"
#include "recorder/program.hpp"
#include "recorder/run_facts.hpp"
#include "recorder/signal_relay.hpp"
#include "recorder/window_journals.hpp"

namespace warpglass {
namespace {

constexpr int kSweepPeriodMs = 10;
// After a sweep this large, the next comes at once, so that pools stay small and in cache.
constexpr size_t kBusySweepBytes = 256 << 10;
constexpr int kSweepsPerLookForEnds = 10;
// A process that is stopped or hung must not hold up a closed window's report.
constexpr int64_t kFlushPatienceNs = 2'000'000'000;
// Helpers that end with their parent need a moment, which is not worth a word.
constexpr double kQuietWaitS = 1;

double seconds_now() { return static_cast<double>(read_clock_ns(CLOCK_MONOTONIC)) / 1e9; }

// A socket's path is short, and LD_PRELOAD cannot hold every character.
Path short_local_folder() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string_view folder = chosen ? chosen : "";
  const bool fits = folder.starts_with('/') && folder.size() <= 64 &&
                    folder.find_first_of(" :$") == std::string_view::npos;
  return fits ? folder : "/tmp";
}

std::string signal_name(int signal) { return text("signal {} ({})", signal, strsignal(signal)); }

class Recorder {
 public:
  Recorder(const RecordingPlan& plan, const JournalOutlet& outlet)
      : plan_(plan),
        outlet_(outlet),
        folder_(short_local_folder()),
        control_file_(folder_.path().string().append(kControlName), collector_settings(plan)),
        control_(control_file_.page()),
        sink_(control_),
        processes_(folder_.path().string().append(kSocketName), sink_, plan.probes) {}

  ProgramEnd run() {
    try {
      start_program();
      for (int sweeps = 1; !is_over(sweeps); ++sweeps) {
        pollfd signals{.fd = signals_.fd(), .events = POLLIN};
        poll(&signals, 1, records_.bytes().size() < kBusySweepBytes ? kSweepPeriodMs : 1);
        take_signals();
        follow_schedule();
        sweep(sweeps % kSweepsPerLookForEnds == 0);
        finish_closed_window();
      }
    } catch (...) {
      finish_probes();
      throw;
    }
    finish_run();
    return end_;
  }

 private:
  void start_program() {
    const auto environment = program_environment(plan_, folder_.path());
    describe_run(plan_, environment, sink_);
    // Orphans become ours, so that we know when the last has ended.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (const auto& probe : plan_.probes) {
      probe->prepare(sink_);
    }
    HeldProgram program(plan_, environment, signals_.inherited());
    pid_ = program.pid();
    journals_.emplace(control_, outlet_, pid_);
    for (const auto& probe : plan_.probes) {
      probe->start(pid_);
    }
    started_s_ = seconds_now();
    follow_schedule();
    processes_.expect(pid_, plan_.command, control_.now());
    program.release();
  }

  void take_signals() {
    if (const int signal = signals_.relay(ended_s_ ? 0 : pid_)) {
      end_.interrupt = signal;
      stops_waiting_ = ended_s_.has_value();
    }
    int status = 0;
    for (int child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (child == pid_) {
        ended_s_ = seconds_now();
        end_.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        end_.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
      }
    }
  }

  void follow_schedule() {
    const CapturePlan& capture = plan_.capture;
    if (!is_past_delay_ && seconds_now() - started_s_ >= capture.delay_s) {
      is_past_delay_ = true;
      control_.last_edge = capture.windows * 2;
      control_.set_window(!capture.is_program_driven);
    }
    if (!opened_s_ && control_.edge > 0) {
      opened_s_ = seconds_now();
    }
    if (opened_s_ && capture.duration_s > 0 && seconds_now() - *opened_s_ >= capture.duration_s) {
      control_.close_for_good();
    }
  }

  void sweep(bool is_thorough) {
    for (const auto& probe : plan_.probes) {
      probe->poll();
    }
    records_.clear();
    processes_.sweep(records_, is_thorough);
    BatchBuffer outside;
    BatchBuffer events;
    sink_.take(outside, events);
    journals_->follow_edges([&](BatchBuffer& start) {
      start.append(definitions_);
      processes_.add_definitions(start);
    });
    definitions_.append(outside);
    // A probe's definitions go first, since the program's records may refer to them.
    outside.append(records_);
    outside.append(events);
    journals_->append(outside);
    if (journals_->has_failed()) {
      control_.close_for_good();
      while (!journals_->is_empty()) {
        journals_->finish_oldest({.exit_status = -1}, "");
      }
    }
  }

  void finish_closed_window() {
    const auto closing = journals_->oldest_closing();
    if (closing.edge == 0 || ended_s_ ||
        (!processes_.have_flushed(closing.edge) && closing.age_ns < kFlushPatienceNs)) {
      return;
    }
    for (const auto& probe : plan_.probes) {
      probe->flush();
    }
    if (!sink_.is_recording() && seconds_now() - started_s_ > kQuietWaitS) {
      processes_.give_up_on_expected();
    }
    sweep(true);
    if (!journals_->is_empty()) {
      journals_->finish_oldest({.exit_status = -1}, "");
    }
    if (closing.edge == control_.last_edge && plan_.capture.kill_signal != 0) {
      end_.was_shut_down = true;
      for (const ProcessStatus& process : descendants()) {
        kill(process.pid, plan_.capture.kill_signal);
      }
    }
  }

  std::vector<ProcessStatus> descendants() const {
    std::vector<ProcessStatus> found = descendants_of(getpid());
    std::erase_if(found,
                  [&](const auto& process) { return process.pid == signals_.witness_pid(); });
    return found;
  }

  bool is_over(int sweeps) {
    if (!ended_s_) {
      return false;
    }
    const double waited_s = seconds_now() - *ended_s_;
    const bool is_recorded = is_past_delay_ && control_.edge >= control_.last_edge;
    if (plan_.wait_for == WaitFor::kProgram || stops_waiting_ ||
        (waited_s > kQuietWaitS && (end_.interrupt != 0 || end_.signal != 0 || is_recorded))) {
      return true;
    }
    if (waited_s > kQuietWaitS && sweeps % kSweepsPerLookForEnds != 0) {
      return false;
    }
    std::vector<ProcessStatus> awaited = descendants();
    std::erase_if(awaited, [&](const ProcessStatus& process) {
      return plan_.wait_for == WaitFor::kWorkers && process.session != getsid(0) &&
             !processes_.uses_gpu(process.pid);
    });
    if (!awaited.empty() && waited_s > kQuietWaitS && !std::exchange(has_said_waiting_, true)) {
      notice(
          "the program has ended, but {} (process {}) runs on and is still recorded. Ctrl-C "
          "ends the recording; --wait primary would not wait.",
          awaited.front().name, awaited.front().pid);
    }
    return awaited.empty();
  }

  void finish_probes() {
    for (const auto& probe : plan_.probes) {
      probe->finish();
    }
  }

  void finish_run() {
    const uint32_t open_edge = control_.edge;
    if (open_edge == 0) {
      sink_.tell_user(is_past_delay_ ? plan_.capture.never_opened
                                     : text("Nothing was recorded: the program ended after {:.1f} "
                                            "s, before --delay had passed.",
                                            *ended_s_ - started_s_));
      control_.last_edge = 2;
      control_.set_window(true);
    }
    control_.close_for_good();
    sweep(true);
    // Only processes that outlive the program have anything left to flush.
    while (!processes_.have_flushed(control_.edge) && !journals_->is_empty() &&
           journals_->oldest_closing().age_ns < kFlushPatienceNs) {
      poll(nullptr, 0, kSweepPeriodMs);
      sweep(true);
    }
    finish_probes();
    processes_.give_up_on_expected();
    sweep(true);
    while (!journals_->is_empty()) {
      const bool was_open = journals_->oldest_closing().edge == open_edge + 1;
      journals_->finish_oldest({.exit_status = end_.shell_status()}, was_open ? why_cut() : "");
    }
  }

  std::string why_cut() const {
    if (end_.signal != 0) {
      return "the program was ended by " + signal_name(end_.signal);
    }
    return end_.interrupt != 0 ? "the program was interrupted by " + signal_name(end_.interrupt)
                               : "";
  }

  const RecordingPlan& plan_;
  const JournalOutlet& outlet_;
  SignalRelay signals_;
  ScratchFolder folder_;
  ControlFile control_file_;
  ControlPage& control_;
  RecordSink sink_;
  FollowedProcesses processes_;
  std::optional<WindowJournals> journals_;
  BatchBuffer definitions_;  // All that came through the sink.
  BatchBuffer records_;

  int pid_ = 0;
  double started_s_ = 0;
  std::optional<double> opened_s_;
  std::optional<double> ended_s_;
  bool is_past_delay_ = false;
  bool stops_waiting_ = false;
  bool has_said_waiting_ = false;
  ProgramEnd end_;
};

}  // namespace

ProgramEnd record(const RecordingPlan& plan, const JournalOutlet& outlet) {
  return Recorder(plan, outlet).run();
}

}  // namespace warpglass
