// ncu's labels and units, as the names and base units that reports store.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpglass {

struct BaseUnit {
  std::string name;
  double scale = 1;  // What to multiply a value by.
};

// "Gbyte/second" gives 1e9 of "byte/s", and "msecond" 1e6 of "ns".
BaseUnit base_unit(std::string_view unit);

// CUPTI's name for a label of the details page, or for a metric as it was called before Volta. Any
// other name comes back as it is.
std::string cupti_metric_name(std::string_view name, std::string_view base_unit);

struct QuotedMetric {
  std::string_view name;
  double value = 0;
  std::string_view unit;
};

// The details page leaves out some counters that the text of its rules quotes.
std::vector<QuotedMetric> metrics_quoted_in(std::string_view rule_text);

}  // namespace warpglass
