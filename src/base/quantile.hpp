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

template <class T>
T median(std::vector<T> values, T otherwise = {}) {
  return quantile(std::move(values), 0.5, otherwise);
}

}  // namespace warpglass
