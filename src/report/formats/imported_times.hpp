// The times of an imported file, made fit for a report.
#pragma once

#include <cstdint>

namespace warpglass {

class ImportedTimeline;

// Importers refuse a start or length beyond this, either way. Any two then add without overflow.
constexpr int64_t kFurthestNs = 4'000'000'000'000'000'000;

// Mends the times that a profiler failed to take, with a notice, and sets the run's start and
// duration. Returns what the file's clock reads at the report's time zero.
int64_t settle_times(ImportedTimeline& timeline);

}  // namespace warpglass
