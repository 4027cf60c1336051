#include "report/ingest/counters/padded_ranges.hpp"

#include <cmath>

namespace warpglass {
namespace {

// The power of the range's length that the metric is proportional to.
int power_of_length(std::string_view name) {
  const size_t dot = std::min(name.find('.', name.find("__")), name.size());
  const std::string_view counter = name.substr(0, dot);
  const auto has = [suffixes = name.substr(dot)](std::string_view part) {
    return suffixes.find(part) != std::string_view::npos;
  };
  const bool is_peak = has(".peak_");
  // These units are busy for as long as the range is open.
  const bool is_always_active = counter.starts_with("gpu__") || counter.starts_with("sys__");
  const bool counts_time = counter.ends_with("__cycles_elapsed") ||
                           counter.starts_with("gpu__time_") ||
                           (is_always_active && counter.ends_with("__cycles_active"));
  const int by_cycles = has("_elapsed") || has("_region") || has("_frame") ? 1 : 0;
  return (counts_time && !is_peak ? 1 : 0) + (is_peak ? by_cycles : -by_cycles) -
         (has(".per_second") ? 1 : 0);
}

}  // namespace

void remove_padding(Metrics& metrics, const std::string& why_unknown) {
  const auto value_of = [&](const char* name) {
    return metrics.contains(name) ? metrics.at(name).value.value_or(0) : 0;
  };
  const double active = value_of(kActiveCycles);
  const double elapsed = value_of(kElapsedCycles);
  for (auto& [name, metric] : metrics) {
    const int power = power_of_length(name);
    if (power == 0 || !metric.value) {
      continue;
    }
    if (active > 0 && elapsed > 0) {
      *metric.value *= std::pow(active / elapsed, power);
    } else {
      metric = {std::nullopt, metric.unit, why_unknown};
    }
  }
}

}  // namespace warpglass
