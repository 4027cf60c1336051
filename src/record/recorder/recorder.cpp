#include "record/recorder/recorder.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>

#include "base/error.hpp"
#include "journal/watch_records.hpp"
#include "record/recorder/control_file.hpp"
#include "record/recorder/environment.hpp"
#include "record/recorder/followed_processes.hpp"
#include "record/recorder/gpu_probe.hpp"
#include "record/recorder/neighbour_watch.hpp"
#include "record/recorder/process_status.hpp"
#include "record/recorder/program.hpp"
#include "record/recorder/run_facts.hpp"
#include "record/recorder/signal_relay.hpp"
#include "record/recorder/window_journals.hpp"
#include "record/sessions/schedule.hpp"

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

// A socket's path is short, and LD_PRELOAD cannot hold every character.
Path short_local_folder() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string_view folder = chosen ? chosen : "";
  const bool fits = folder.starts_with('/') && folder.size() <= 64 &&
                    folder.find_first_of(" :$") == std::string_view::npos;
  return fits ? folder : "/tmp";
}

// A history outlasts its length by a segment, and by the wait for the last GPU records.
double remembered_s(const RecordingPlan& plan) {
  return plan.flight ? plan.flight->seconds * 1.1 + plan.flight->longest_stall_s + 5 : 0;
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
        samplers_(GpuProbe::for_plan(plan, control_)),
        probes_(plan.probes),
        processes_(folder_.path().string().append(kSocketName), sink_, probes_, remembered_s(plan)),
        held_control_(folder_.path().string().append(kControlName)),
        held_socket_(folder_.path().string().append(kSocketName)) {
    held_socket_.path_in_proc().copy(control_.held_socket, sizeof control_.held_socket - 1);
    probes_.insert(probes_.begin(), samplers_.begin(), samplers_.end());
    if (plan.takes_counters && !plan.shares_gpu) {
      probes_.push_back(std::make_shared<NeighbourWatch>(control_));
    }
    if (plan.phases) {
      probes_.push_back(plan.phases);
    }
    if (plan.lookout) {
      plan.lookout->begin(control_);
      probes_.push_back(plan.lookout);
    }
    if (plan.standby) {
      plan.standby->begin(definitions_);
      probes_.push_back(plan.standby);
    }
  }

  ProgramEnd run() {
    try {
      start_program();
      for (int sweeps = 1; !is_over(sweeps); ++sweeps) {
        pollfd signals{.fd = signals_.fd(), .events = POLLIN};
        poll(&signals, 1, records_.bytes().size() < kBusySweepBytes ? kSweepPeriodMs : 1);
        take_signals();
        pass_on_trigger();
        schedule_->follow({.has_alarm = !is_ending() && journals_->has_alarm(),
                           .is_all_written = journals_->is_empty(),
                           .is_all_on = processes_.have_flushed(control_.capture_generation) &&
                                        std::ranges::none_of(samplers_, &GpuProbe::is_behind)});
        sweep(sweeps % kSweepsPerLookForEnds == 0);
        if (plan_.phases && plan_.phases->is_full(journals_->open_bytes())) {
          control_.close_for_good();
        }
        finish_closed_window();
      }
    } catch (...) {
      finish_probes();
      throw;
    }
    finish_run();
    if (plan_.standby) {
      plan_.standby->conclude({.exit_status = end_.shell_status()}, why_cut());
    }
    outlet_.drain();
    return end_;
  }

 private:
  void start_program() {
    Environment environment = program_environment(plan_, folder_.path());
    environment[kHeldControlVariable] = held_control_.path_in_proc();
    describe_run(plan_, environment, sink_);
    if (const std::string tool = injected_tool(plan_); !tool.empty()) {
      sink_.tell_user(
          text("GPU work was not recorded: CUDA loads one tool, and CUDA_INJECTION64_PATH names "
               "{}. Unset "
               "it to see the GPU here.",
               tool));
    }
    // Orphans become ours, so that we know when the last has ended.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (const auto& probe : probes_) {
      probe->prepare(sink_);
    }
    // Our own helpers, and what a shell left us by exec, such as the reader of `> >(tee log)`.
    others_ = descendants_of(getpid());
    HeldProgram program(plan_, environment, signals_.inherited());
    pid_ = program.pid();
    journals_.emplace(control_, outlet_, pid_, plan_.flight, [this](BatchBuffer& start) {
      start.append(definitions_);
      processes_.add_definitions(start);
    });
    if (!plan_.standby) {
      journals_->claim_first();
    }
    for (const auto& probe : probes_) {
      probe->start(pid_);
    }
    schedule_.emplace(plan_, control_, pid_);
    processes_.expect(pid_, plan_.command, control_.now());
    program.release();
  }

  void take_signals() {
    if (const int signal = signals_.relay(ended_s_ ? 0 : pid_)) {
      // Servers take the others as orders to reload or to dump their state.
      end_.interrupt = signal == SIGINT || signal == SIGTERM ? signal : end_.interrupt;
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

  // The program has ended, and the last report is about to be written. Where workers run on, it
  // is not.
  bool is_ending() const { return ended_s_ && (!has_said_waiting_ || plan_.phases); }

  void pass_on_trigger() {
    const auto trigger = plan_.lookout ? plan_.lookout->take_trigger() : std::nullopt;
    if (trigger && plan_.flight) {
      journals_->sound(*trigger);
    } else if (trigger) {
      schedule_->open_for_alarm();
    }
  }

  void sweep(bool is_thorough) {
    for (const auto& probe : probes_) {
      probe->poll();
    }
    control_.is_sampling_gpu = std::ranges::any_of(samplers_, &GpuProbe::holds_counters) ? 1 : 0;
    const ClockRecord drained = read_clocks(control_);
    records_.clear();
    processes_.sweep(records_, is_thorough, journals_->idle_generation());
    if (const uint32_t untold = control_.untold_processes.exchange(0)) {
      sink_.count_loss(
          "processes", untold,
          "the recorder's folder in TMPDIR was gone, and /proc did not lead them to it. "
          "Set TMPDIR to a folder that nothing empties");
    }
    BatchBuffer outside;
    BatchBuffer events;
    sink_.take(outside, events);
    journals_->follow_edges();
    definitions_.append(outside);
    if (!records_.bytes().empty() || !events.bytes().empty()) {
      outside.add({}, read_raw_clock());
    }
    // A probe's definitions go first, since the program's records may refer to them.
    outside.append(records_);
    outside.append(events);
    if (plan_.lookout) {
      journals_->note_stall(plan_.lookout->stalled_since_ns());
    }
    journals_->append(outside, drained);
    if (!journals_->failure().empty()) {
      give_up_windows();
    }
  }

  // A session outlasts a full disk, since a later `start` may find room.
  void give_up_windows() {
    schedule_->abandon_round(journals_->failure());
    while (!journals_->is_empty()) {
      journals_->finish_oldest({.exit_status = -1}, "");
    }
    if (plan_.capture.starts_later) {
      journals_->start_afresh();
    } else {
      schedule_->end();
    }
  }

  void finish_closed_window() {
    const auto closing = journals_->oldest_closing();
    if (closing.generation == 0 || is_ending() ||
        (!processes_.have_flushed(closing.generation) && closing.age_ns < kFlushPatienceNs)) {
      return;
    }
    const bool has_phases = plan_.phases && closing.generation >= control_.last_generation;
    if (has_phases && plan_.phases->is_following_up(closing.age_ns)) {
      return;
    }
    // The probes must see the window's last records, to name their stacks.
    sweep(false);
    for (const auto& probe : probes_) {
      probe->flush();
    }
    if (!sink_.is_recording() && seconds_now() - schedule_->started_s() > kQuietWaitS) {
      processes_.give_up_on_expected();
    }
    sweep(true);
    if (has_phases) {
      control_.last_generation += plan_.phases->conclude(closing.generation / 2) ? 2 : 0;
      control_.followed_up_generation = closing.generation;
    }
    if (!journals_->is_empty()) {
      journals_->finish_oldest({.exit_status = ended_s_ ? end_.shell_status() : -1}, "");
    }
    if (schedule_->is_over() && closing.generation >= control_.last_generation) {
      shut_down();
    }
  }

  void shut_down() {
    if (plan_.capture.kill_signal != 0 && !end_.was_shut_down) {
      end_.was_shut_down = !ended_s_;
      for (const ProcessStatus& process : descendants()) {
        kill(process.pid, plan_.capture.kill_signal);
      }
    }
  }

  std::vector<ProcessStatus> descendants() const {
    std::vector<ProcessStatus> found = descendants_of(getpid(), others_);
    std::erase_if(found, [&](const auto& process) {
      return std::ranges::count(samplers_, process.pid, &GpuProbe::pid) > 0;
    });
    return found;
  }

  bool is_over(int sweeps) {
    if (!ended_s_) {
      return false;
    }
    const double waited_s = seconds_now() - *ended_s_;
    const bool is_recorded = schedule_->is_over() && !plan_.capture.starts_later && !plan_.phases;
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
    for (const auto& probe : probes_) {
      probe->finish();
    }
  }

  void finish_run() {
    const uint32_t open_generation = control_.capture_generation;
    const bool was_over = schedule_->is_over();
    if (const auto left = descendants(); !left.empty() && sink_.is_recording()) {
      sink_.tell_user(text("{} (process {}) ran on after the recording ended.", left.front().name,
                           left.front().pid));
    }
    if (open_generation == 0 && !plan_.standby) {
      sink_.tell_user(schedule_->why_never_opened(*ended_s_));
      control_.last_generation = 2;
      control_.set_window(true);
    }
    schedule_->end();
    sweep(true);
    // Only processes that outlive the program have anything left to flush.
    while (!processes_.have_flushed(control_.capture_generation) && !journals_->is_empty() &&
           journals_->oldest_closing().age_ns < kFlushPatienceNs) {
      poll(nullptr, 0, kSweepPeriodMs);
      sweep(true);
    }
    finish_probes();
    processes_.give_up_on_expected();
    sweep(true);
    while (!journals_->is_empty()) {
      const bool was_open = journals_->oldest_closing().generation == open_generation + 1;
      journals_->finish_oldest({.exit_status = end_.shell_status()}, was_open ? why_cut() : "");
    }
    if (was_over) {
      shut_down();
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
  std::vector<std::shared_ptr<GpuProbe>> samplers_;
  std::vector<std::shared_ptr<Probe>> probes_;
  FollowedProcesses processes_;
  HeldFile held_control_;
  HeldFile held_socket_;
  std::optional<Schedule> schedule_;
  std::optional<WindowJournals> journals_;
  BatchBuffer definitions_;  // All that came through the sink.
  BatchBuffer records_;

  std::vector<ProcessStatus> others_;
  int pid_ = 0;
  std::optional<double> ended_s_;
  bool stops_waiting_ = false;
  bool has_said_waiting_ = false;
  ProgramEnd end_;
};

}  // namespace

void plan_watching(RecordingPlan& plan, const char* mode) {
  plan.settings[kWatchSetting] = mode;
  plan.preloads.emplace_back("libwarpglass-driver.so");
}

ProgramEnd record(const RecordingPlan& plan, const JournalOutlet& outlet) {
  hold_back_inherited_files();
  return Recorder(plan, outlet).run();
}

}  // namespace warpglass
