// What /proc says of a process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace warpglass {

struct ProcessStatus {
  int pid = 0;
  std::string name;
  int parent_pid = 0;
  int session = 0;
  uint64_t start_time = 0;  // Tells apart processes that had the same pid.

  bool is(const ProcessStatus& other) const {
    return pid == other.pid && start_time == other.start_time;
  }
};

// Empty for a process that has ended.
std::optional<ProcessStatus> status_of(int pid);

// Leaves out the processes in `others`, with their descendants.
std::vector<ProcessStatus> descendants_of(int pid, const std::vector<ProcessStatus>& others = {});

}  // namespace warpglass
