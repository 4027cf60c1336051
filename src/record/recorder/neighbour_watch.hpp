// Tells the collector on which GPUs another program is at work. When any process faults on a GPU,
// the driver also fails a context that holds the counters there, so none are taken on those.
#pragma once

#include <functional>
#include <set>
#include <thread>

#include "nvidia/nvml.hpp"
#include "record/recorder/probe.hpp"

namespace warpglass {

// One GPU's compute processes, by the ids that NVML gives them.
struct GpuUsers {
  std::set<int64_t> earlier;  // Those that were there before the job.
  std::set<int64_t> present;
  std::set<int64_t> of_job;

  // An earlier one counts only while it works, since a notebook may idle for days. In a container
  // NVML may give the host's ids, and a later one then cannot be told from the job's own.
  bool has_neighbour(const std::function<bool(int64_t pid)>& is_working) const;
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

  bool is_shared(Gpu& gpu) const;
  void look();
  void watch(const std::stop_token& stop);

  ControlPage& control_;
  int64_t started_unix_ns_ = 0;
  std::vector<Gpu> gpus_;
  std::jthread thread_;
};

}  // namespace warpglass
