// A padded range holds one kernel and then idle time. Counts of events are the kernel's alone, but
// the elapsed time and cycles are the whole range's, and so is every rate made from them.
#pragma once

#include "report/ingest/counters/collected.hpp"

namespace warpglass {

// Their ratio is the share of the range in which the kernel ran.
constexpr const char* kActiveCycles = "sm__cycles_active.max";
constexpr const char* kElapsedCycles = "sm__cycles_elapsed.max";

// Makes the metrics what a range around the kernel alone would have given. Without those two, the
// ones that would change are left unmeasured, with `why_unknown`.
void remove_padding(Metrics& metrics, const std::string& why_unknown);

}  // namespace warpglass
