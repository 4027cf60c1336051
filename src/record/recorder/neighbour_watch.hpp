// Tells the collector on which GPUs another program is at work. When any process faults on a GPU,
// the driver also fails a context that holds the counters there, so none are taken on those.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <thread>

#include "nvidia/nvml.hpp"
#include "record/recorder/probe.hpp"

namespace warpglass {

// One GPU's compute processes, by the ids that NVML gives them.
class GpuUsers {
 public:
  explicit GpuUsers(std::set<int64_t> earlier) : earlier_(std::move(earlier)) {}

  void note(const std::set<int64_t>& present, int64_t now_ns,
            const std::function<bool(int64_t pid)>& is_of_job);

  // Those that were there before the job.
  const std::set<int64_t>& earlier() const { return earlier_; }
  // Whether another program has come since, and has not been gone for long. In a container NVML
  // may give the host's ids. Then only a count above that of the job's processes shows one.
  bool has_newcomer(size_t job_processes) const;

 private:
  struct Later {
    bool is_of_job = false;
    int64_t seen_ns = 0;
  };

  std::set<int64_t> earlier_;
  std::map<int64_t, Later> later_;
};

class NeighbourWatch : public Probe {
 public:
  explicit NeighbourWatch(ControlPage& control) : control_(control) {}

  void start(int pid) override;
  void finish() override { thread_ = {}; }

 private:
  struct Gpu {
    NvmlDevice device;
    uint32_t key = 0;
    GpuUsers users;
  };

  size_t count_job_processes();
  bool is_shared(Gpu& gpu, size_t job_processes) const;
  void look();
  void watch(const std::stop_token& stop);

  ControlPage& control_;
  int64_t started_unix_ns_ = 0;
  std::vector<Gpu> gpus_;
  std::map<int, int64_t> job_seen_ns_;
  std::jthread thread_;
};

}  // namespace warpglass
