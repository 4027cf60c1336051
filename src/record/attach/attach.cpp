#include "record/attach/attach.hpp"

#include <future>
#include <thread>

#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/sleep.hpp"
#include "record/attach/job_sampler.hpp"
#include "record/attach/open_files.hpp"
#include "record/attach/proc_files.hpp"
#include "record/recorder/control_file.hpp"
#include "record/recorder/gpu_probe.hpp"
#include "record/recorder/run_facts.hpp"
#include "record/recorder/signal_relay.hpp"
#include "record/recorder/window_journals.hpp"

namespace warpglass {
namespace {

constexpr int kSweepPeriodMs = 50;
// Reading a process's memory waits for a lock that a thread which hangs in a driver may hold.
constexpr std::chrono::seconds kSamplerPatience(20);

// All that the sampling thread uses, since that may have to be left behind.
struct Sampling {
  explicit Sampling(const AttachPlan& plan)
      : duration_s(plan.duration_s), sampler(plan.pid, plan.period_ns, sink) {}

  double duration_s;
  ControlPage control{};
  RecordSink sink{control};
  JobSampler sampler;
  std::stop_source stop;
  std::promise<bool> job_lives;
};

// The time counts from the end of the first pass, and a last one follows. So however slow the
// machine is, each wait that lasts is seen to last that long.
bool sample_job(Sampling& sampling) {
  bool job_lives = sampling.sampler.take_pass();
  const int64_t start_ns = monotonic_now_ns();
  int64_t passes = 1;
  for (bool is_last = false; job_lives && !is_last; ++passes) {
    const double left_s = sampling.duration_s - (monotonic_now_ns() - start_ns) / 1e9;
    const double rest_s = sampling.sampler.rest_ns() / 1e9;
    is_last = sampling.duration_s > 0 && left_s <= rest_s;
    const std::chrono::duration<double> rest(is_last ? left_s : rest_s);
    is_last |= !sleep_unless_stopped(sampling.stop.get_token(), rest);
    job_lives = sampling.sampler.take_pass(is_last);
  }
  sampling.control.set_window(false);
  sampling.sampler.flush();
  sampling.sink.set_property("attach_looks", std::to_string(passes));
  return job_lives;
}

std::string pids_of_job(int pid) {
  Words pids = vector_of(descendants_of(pid),
                         [](const ProcessStatus& process) { return std::to_string(process.pid); });
  pids.push_back(std::to_string(pid));
  return join(pids, ",");
}

class AttachRecorder {
 public:
  AttachRecorder(const AttachPlan& attach, const RecordingPlan& plan, const JournalOutlet& outlet)
      : attach_(attach),
        outlet_(outlet),
        sampling_(std::make_shared<Sampling>(attach)),
        gpus_(GpuProbe::for_plan(plan, sampling_->control, pids_of_job(attach.pid))),
        journals_(sampling_->control, outlet, attach.pid, std::nullopt, [](BatchBuffer&) {}) {
    describe_run(plan, environment_of(static_cast<int>(live_thread_of(attach.pid))),
                 sampling_->sink);
  }

  ProgramEnd run() {
    for (const auto& gpu : gpus_) {
      gpu->prepare(sampling_->sink);
      gpu->start(attach_.pid);
    }
    sampling_->control.last_generation = 2;
    sampling_->control.set_window(true);
    std::future<bool> job_lives = sampling_->job_lives.get_future();
    std::thread([sampling = sampling_] {
      try {
        sampling->job_lives.set_value(sample_job(*sampling));
      } catch (...) {
        sampling->job_lives.set_exception(std::current_exception());
      }
    }).detach();
    const std::string cut = follow(job_lives);
    sampling_->control.set_window(false);
    sampling_->sampler.drain();
    std::ranges::for_each(gpus_, &GpuProbe::finish);
    sweep();
    journals_.finish_oldest({.exit_status = -1}, cut);
    outlet_.drain();
    return {};
  }

 private:
  // Returns why the recording was cut, if it was.
  std::string follow(std::future<bool>& job_lives) {
    const int64_t start_ns = monotonic_now_ns();
    const auto is_ready = [&](auto patience) {
      return job_lives.wait_for(patience) == std::future_status::ready;
    };
    const auto is_overdue = [&] {
      const double elapsed_s = (monotonic_now_ns() - start_ns) / 1e9;
      return attach_.duration_s > 0 && elapsed_s > attach_.duration_s + kSamplerPatience.count();
    };
    do {
      std::ranges::for_each(gpus_, &GpuProbe::poll);
      sweep();
    } while (!is_ready(std::chrono::milliseconds(kSweepPeriodMs)) && signals_.relay(0) == 0 &&
             journals_.failure().empty() && !is_overdue());
    sampling_->stop.request_stop();
    // Even if it is overdue, since we may have been suspended ourselves, as by Ctrl-Z.
    if (!is_ready(kSamplerPatience)) {
      return "a read of the job's memory never returned. A thread that hangs in the kernel or in a "
             "driver holds its lock: see `dmesg`";
    }
    try {
      if (!job_lives.get()) {
        sampling_->sink.tell_user(text("Process {} ended while it was sampled.", attach_.pid));
      }
    } catch (const std::exception& error) {
      return text("sampling failed: {}", error.what());
    }
    return "";
  }

  void sweep() {
    const ClockRecord drained = read_clocks(sampling_->control);
    BatchBuffer records;
    BatchBuffer events;
    sampling_->sink.take(records, events);
    journals_.follow_edges();
    records.add({}, read_raw_clock());
    records.append(events);
    journals_.append(records, drained);
  }

  const AttachPlan& attach_;
  const JournalOutlet& outlet_;
  SignalRelay signals_;  // Before any thread starts. It passes nothing on.
  std::shared_ptr<Sampling> sampling_;
  std::vector<std::shared_ptr<GpuProbe>> gpus_;
  WindowJournals journals_;
};

}  // namespace

RecordingPlan plan_for_process(int pid) {
  const int tid = static_cast<int>(live_thread_of(pid));
  RecordingPlan plan{.command = command_of(tid)};
  plan.properties["attached_pid"] = std::to_string(pid);
  const Environment environment = environment_of(tid);
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}) {
    unsetenv(name);
    if (const auto set = environment.find(name); set != environment.end()) {
      plan.environment.insert(*set);
    }
  }
  return plan;
}

ProgramEnd record_attached(const AttachPlan& attach, const RecordingPlan& plan,
                           const JournalOutlet& outlet) {
  allow_more_files();
  return AttachRecorder(attach, plan, outlet).run();
}

}  // namespace warpglass
