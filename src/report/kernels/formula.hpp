// Arithmetic on metrics, as sections write it:  100 * hits.sum / (hits.sum + misses.sum)
//
// It has + - * /, brackets, numbers, and first(), max() and sum(), which skip unknown values. A
// name that ends in ? may be absent from a chip. Any other use of an unknown value, and division by
// zero, gives an unknown value.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpglass {

struct MetricUse {
  std::string name;
  bool optional = false;
};

using MetricLookup = std::function<std::optional<double>(const MetricUse&)>;

// Both throw Error for a formula that does not parse.
std::optional<double> evaluate_formula(std::string_view formula, const MetricLookup& lookup);
std::vector<MetricUse> metrics_in(std::string_view formula);

}  // namespace warpglass
