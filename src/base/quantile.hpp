#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace warpglass {

// The value that `share` of `values` lie below, or `otherwise` if there are none.
template <class T>
T quantile(std::vector<T> values, double share, T otherwise = {}) {
  if (values.empty()) {
    return otherwise;
  }
  const auto at = values.begin() + std::lround(share * (values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

// The lower of two middle values: what disturbs a time makes it longer, and of two ranks the late
// one must not be the median.
template <class T>
T median(std::vector<T> values, T otherwise = {}) {
  constexpr double kJustUnderHalf = 0.5 - 1e-12;
  return quantile(std::move(values), kJustUnderHalf, otherwise);
}

}  // namespace warpglass
