// The reports of a job's ranks as one report, on one clock.
#pragma once

#include <map>
#include <span>

#include "report/store/report.hpp"

namespace warpglass {

struct MergePart {
  Path path;
  int64_t zero_unix_ns = 0;          // The report's time zero, on the clock that all share.
  std::map<int64_t, int64_t> ranks;  // By pid, for processes that have none.
};

// The parts' timelines become one run. A GPU keeps its number unless another has taken it.
void merge_reports(std::span<const MergePart> parts, const Path& target);

}  // namespace warpglass
