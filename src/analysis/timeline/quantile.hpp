#pragma once

#include <algorithm>
#include <vector>

namespace warpglass {

// The value that `share` of `values` lie below, or `otherwise` if there are none.
template <class T>
T quantile(std::vector<T> values, double share, T otherwise = {}) {
  if (values.empty()) {
    return otherwise;
  }
  const auto at = values.begin() + static_cast<ptrdiff_t>(share * (values.size() - 1) + 0.5);
  std::ranges::nth_element(values, at);
  return *at;
}

template <class T>
T median(std::vector<T> values, T otherwise = {}) {
  return quantile(std::move(values), 0.5, otherwise);
}

}  // namespace warpglass
