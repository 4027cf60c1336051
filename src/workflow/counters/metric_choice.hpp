// From the sets, sections and names that a user gives to what must be measured.
#pragma once

#include "analysis/kernel/sections.hpp"
#include "nvidia/chip_metrics.hpp"
#include "nvidia/name_pattern.hpp"

namespace warpglass {

struct MetricRequest {
  std::vector<std::string> sets;  // With no sets, sections or metrics, `basic`.
  std::vector<std::string> sections;
  std::vector<std::string> metrics;  // Full, base or nvprof names, and regex:PATTERN.
  std::vector<std::string> section_folders;
  std::vector<std::string> needed;  // Full names of counters that the way of measuring needs.
};

struct MetricChoice {
  std::vector<std::string> counters;  // For CUPTI, in the order that takes the fewest passes.
  std::vector<std::string> named;     // Those of MetricRequest::metrics, by their full names.
  size_t counter_passes = 0;
  bool samples = false;
  bool instruction_counts = false;

  size_t passes() const {
    return counter_passes + (samples ? 1 : 0) + (instruction_counts ? 1 : 0);
  }
};

// Throws UsageError, with the nearest names, for anything that is misspelt.
MetricChoice choose_metrics(const MetricRequest& request, const ChipMetrics& chip);

// Throws UsageError for a malformed expression.
NamePattern checked_pattern(const std::string& given);

// The definitions that these ids or aliases name.
std::vector<SectionDefinition> sections_named(std::span<const SectionDefinition> all,
                                              std::span<const std::string> names);

Table list_sets(std::span<const SectionDefinition> sections);
Table list_sections(std::span<const SectionDefinition> sections);

// The chip's metrics, ours and nvprof's whose name holds `pattern`, or matches regex:PATTERN.
Table list_metrics(const ChipMetrics& chip, const std::string& pattern);

}  // namespace warpglass
