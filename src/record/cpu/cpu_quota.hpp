// The CPU limit of a container. The kernel stops all of its threads once they have used it up.
#pragma once

#include <cstdint>
#include <vector>

#include "base/files.hpp"

namespace warpglass {

class CpuQuota {
 public:
  // `membership` is the text of /proc/PID/cgroup, and `mount` where control groups are mounted.
  CpuQuota(std::string_view membership, const Path& mount);

  bool is_limited() const { return !statistics_.empty(); }

  // A running sum, for the group and those above it.
  int64_t throttled_ns() const;

 private:
  std::vector<Path> statistics_;
};

}  // namespace warpglass
