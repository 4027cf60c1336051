// A list or a sum of one thing about each item. `project` is a function or a pointer to a member.
#pragma once

#include <functional>
#include <type_traits>
#include <vector>

namespace warpglass {

auto vector_of(const auto& items, const auto& project) {
  std::vector<std::decay_t<decltype(std::invoke(project, *std::begin(items)))>> values;
  values.reserve(std::size(items));
  for (const auto& item : items) {
    values.push_back(std::invoke(project, item));
  }
  return values;
}

// The sum has the type that `project` gives.
auto sum_of(const auto& items, const auto& project) {
  std::decay_t<decltype(std::invoke(project, *std::begin(items)))> sum{};
  for (const auto& item : items) {
    sum += std::invoke(project, item);
  }
  return sum;
}

}  // namespace warpglass
