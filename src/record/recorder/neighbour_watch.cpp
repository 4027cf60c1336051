#include "record/recorder/neighbour_watch.hpp"

#include <unistd.h>

#include <condition_variable>

#include "base/error.hpp"
#include "journal/clocks.hpp"
#include "nvidia/gpu_key.hpp"
#include "record/recorder/process_status.hpp"

namespace warpglass {
namespace {

// A process takes longer than this from being listed to its first kernel.
constexpr std::chrono::milliseconds kPeriod(100);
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

bool GpuUsers::has_neighbour(const std::function<bool(int64_t pid)>& is_working) const {
  return std::ranges::any_of(present, [&](int64_t pid) {
    return earlier.contains(pid) ? is_working(pid) : !of_job.empty() && !of_job.contains(pid);
  });
}

// After the fork, so that the program inherits none of NVML's descriptors.
void NeighbourWatch::start(int /*pid*/) {
  started_unix_ns_ = read_clock_ns(CLOCK_REALTIME);
  try {
    for (const NvmlDevice& device : nvml_devices()) {
      if (const Value uuid = device.read("uuid"); is_known(uuid)) {
        gpus_.push_back({device, gpu_key(as_text(uuid)), {.earlier = device.compute_pids()}});
      }
    }
  } catch (const Error&) {
    return;  // The recording says already that there is no driver.
  }
  gpus_.resize(std::min(gpus_.size(), std::size(control_.shared_gpus)));
  look();
  thread_ = std::jthread(std::bind_front(&NeighbourWatch::watch, this));
}

bool NeighbourWatch::is_shared(Gpu& gpu) const {
  GpuUsers& users = gpu.users;
  users.present = gpu.device.compute_pids();
  for (const int64_t pid : users.present) {
    if (!users.earlier.contains(pid) && !users.of_job.contains(pid) && is_our_descendant(pid)) {
      users.of_job.insert(pid);
    }
  }
  const int64_t since_ns =
      std::max(started_unix_ns_ + kSampleNs, read_clock_ns(CLOCK_REALTIME) - kRecentNs);
  return users.has_neighbour([&](int64_t pid) { return gpu.device.may_have_run(pid, since_ns); });
}

void NeighbourWatch::look() {
  for (size_t place = 0; place < gpus_.size(); ++place) {
    control_.shared_gpus[place] = is_shared(gpus_[place]) ? gpus_[place].key : 0;
  }
}

void NeighbourWatch::watch(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  while (!stop.stop_requested()) {
    // No counters are taken once the last window has been followed up.
    if (control_.followed_up_generation < control_.last_generation) {
      look();
    }
    std::condition_variable_any().wait_for(lock, stop, kPeriod, [] { return false; });
  }
}

}  // namespace warpglass
