#include "record/recorder/neighbour_watch.hpp"

#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "base/sleep.hpp"
#include "journal/clocks.hpp"
#include "nvidia/gpu_key.hpp"
#include "record/recorder/process_status.hpp"

namespace warpglass {
namespace {

constexpr std::chrono::milliseconds kPeriod(50);
// A program that has just ended may well be started again.
constexpr int64_t kRememberedNs = 10'000'000'000;
// NVML's first sample of the run also covers what came before, such as a script's own timing.
constexpr int64_t kSampleNs = 250'000'000;
constexpr int64_t kRecentNs = 2'000'000'000;

// Orphans become ours, so this holds for the whole job.
bool is_our_descendant(int64_t pid) {
  std::optional<ProcessStatus> status = status_of(static_cast<int>(pid));
  while (status && status->parent_pid != getpid()) {
    status = status_of(status->parent_pid);
  }
  return status.has_value();
}

}  // namespace

void GpuUsers::note(const std::set<int64_t>& present, int64_t now_ns,
                    const std::function<bool(int64_t pid)>& is_of_job) {
  for (const int64_t pid : present) {
    if (!earlier_.contains(pid)) {
      const auto [known, is_new] = later_.try_emplace(pid);
      known->second = {is_new ? is_of_job(pid) : known->second.is_of_job, now_ns};
    }
  }
  std::erase_if(later_,
                [&](const auto& each) { return now_ns - each.second.seen_ns > kRememberedNs; });
}

bool GpuUsers::has_newcomer(size_t job_processes) const {
  const size_t known =
      std::ranges::count_if(later_, [](const auto& each) { return each.second.is_of_job; });
  return later_.size() > (known > 0 ? known : job_processes);
}

// After the fork, so that the program inherits none of NVML's descriptors.
void NeighbourWatch::start(int /*pid*/) {
  started_unix_ns_ = read_clock_ns(CLOCK_REALTIME);
  try {
    for (const NvmlDevice& device : nvml_devices()) {
      if (const Value uuid = device.read("uuid"); is_known(uuid)) {
        gpus_.push_back({device, gpu_key(as_text(uuid)), GpuUsers(device.compute_pids())});
      }
    }
  } catch (const Error&) {
    return;  // The recording says already that there is no driver.
  }
  look();
  thread_ = std::jthread(std::bind_front(&NeighbourWatch::watch, this));
}

// One that has ended is remembered for longer than NVML's id of it, which outlasts it a little.
size_t NeighbourWatch::count_job_processes() {
  const int64_t now_ns = monotonic_now_ns();
  for (const int pid : control_.cuda_pids) {
    if (pid != 0 && (!job_seen_ns_.contains(pid) || kill(pid, 0) == 0)) {
      job_seen_ns_[pid] = now_ns;
    }
  }
  return std::ranges::count_if(job_seen_ns_, [&](const auto& each) {
    return now_ns - each.second <= kRememberedNs + kRecentNs;
  });
}

// An earlier process counts only while it works, since a notebook may idle for days.
bool NeighbourWatch::is_shared(Gpu& gpu, size_t job_processes) const {
  const std::set<int64_t> present = gpu.device.compute_pids();
  gpu.users.note(present, monotonic_now_ns(), is_our_descendant);
  std::set<int64_t> stayed = gpu.users.earlier();
  std::erase_if(stayed, [&](int64_t pid) { return !present.contains(pid); });
  const int64_t since_ns =
      std::max(started_unix_ns_ + kSampleNs, read_clock_ns(CLOCK_REALTIME) - kRecentNs);
  return gpu.users.has_newcomer(job_processes) ||
         (!stayed.empty() && gpu.device.may_have_run(stayed, since_ns));
}

void NeighbourWatch::look() {
  const size_t job_processes = count_job_processes();
  for (size_t place = 0; place < std::min(gpus_.size(), std::size(control_.shared_gpus)); ++place) {
    control_.shared_gpus[place] = is_shared(gpus_[place], job_processes) ? gpus_[place].key : 0;
  }
}

void NeighbourWatch::watch(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    // No counters are taken once the last window has been followed up.
    if (control_.followed_up_generation < std::max(1U, control_.last_generation.load())) {
      look();
    }
    sleep_unless_stopped(stop, kPeriod);
  }
}

}  // namespace warpglass
