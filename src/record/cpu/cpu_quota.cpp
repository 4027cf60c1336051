#include "record/cpu/cpu_quota.hpp"

#include <algorithm>

#include "base/words.hpp"

namespace warpglass {

CpuQuota::CpuQuota(std::string_view membership, const Path& mount) {
  for (const std::string& line : split(membership, '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool is_unified = controllers.empty();
    if (!is_unified && std::ranges::count(split(controllers, ','), "cpu") == 0) {
      continue;
    }
    // A container may see only the end of its path, as the root.
    for (Path group = line.substr(second + 1);; group = group.parent_path()) {
      const Path folder = mount / controllers / group.relative_path();
      const auto limit = try_read_file(folder / (is_unified ? "cpu.max" : "cpu.cfs_quota_us"));
      if (limit && std::strtoll(limit->c_str(), nullptr, 10) > 0) {
        statistics_.push_back(folder / "cpu.stat");
      }
      if (!group.has_relative_path()) {
        break;
      }
    }
  }
}

int64_t CpuQuota::throttled_ns() const {
  int64_t sum_ns = 0;
  for (const Path& path : statistics_) {
    for (const std::string& line : split(try_read_file(path).value_or(""), '\n')) {
      const int64_t unit_ns = line.starts_with("throttled_usec ")   ? 1000
                              : line.starts_with("throttled_time ") ? 1
                                                                    : 0;
      sum_ns += unit_ns * std::strtoll(line.c_str() + line.find(' ') + 1, nullptr, 10);
    }
  }
  return sum_ns;
}

}  // namespace warpglass
