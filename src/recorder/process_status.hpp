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
};

// Empty for a process that has ended.
std::optional<ProcessStatus> status_of(int pid);

std::vector<ProcessStatus> descendants_of(int pid);

}  // namespace warpglass
