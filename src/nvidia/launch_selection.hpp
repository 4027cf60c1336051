// Which of a window's launches are described: the first of each code and configuration, and the
// first of each other shape that recurs. The collector uses this, so it needs only libc.
#pragma once

#include <map>
#include <set>

#include "nvidia/recurring_shapes.hpp"

namespace warpglass {

// `Shape` is an ordered configuration that has a `code_hash`.
template <class Shape>
class LaunchSelection {
 public:
  // Of one configuration. Its arguments are looked at only in its first launches, which keeps a
  // launch in the steady state at a look-up.
  static constexpr size_t kMostShapes = 8;
  static constexpr uint32_t kLaunchesLookedAt = 256;
  // A kernel whose grid changes at every launch must leave room for the others.
  static constexpr uint32_t kMostLaunchesOfCode = 64;
  // Each takes some hundred bytes of the journal.
  static constexpr size_t kMostLaunches = 4096;

  // `kernel` stands for the name. The two functions are called only while their answers matter.
  bool takes(uint32_t kernel, const Shape& shape, const auto& sizes_hash,
             const auto& is_autotuning) {
    Configuration* seen = with_room(kernel, shape);
    if (seen == nullptr || seen->launches == kLaunchesLookedAt) {
      return false;
    }
    const uint64_t hash = sizes_hash();
    const bool is_new =
        (seen->shapes.note(hash) > 0 || seen->taken.empty()) && !seen->taken.contains(hash);
    if (is_new && is_autotuning()) {
      return false;
    }
    ++seen->launches;
    return is_new && take(kernel, shape, *seen, hash);
  }

  // A graph's launch recurs with the graph.
  bool takes_from_graph(uint32_t kernel, const Shape& shape, uint64_t sizes_hash) {
    Configuration* seen = with_room(kernel, shape);
    return seen != nullptr && take(kernel, shape, *seen, sizes_hash);
  }

  bool is_full() const { return total_ == kMostLaunches; }

 private:
  struct Configuration {
    uint32_t launches = 0;
    RecurringShapes shapes;
    std::set<uint64_t> taken;
  };

  Configuration* with_room(uint32_t kernel, const Shape& shape) {
    if (is_full() || taken_of_code_[{kernel, shape.code_hash}] == kMostLaunchesOfCode) {
      return nullptr;
    }
    Configuration& seen = configurations_[{kernel, shape}];
    return seen.taken.size() < kMostShapes ? &seen : nullptr;
  }

  bool take(uint32_t kernel, const Shape& shape, Configuration& seen, uint64_t hash) {
    if (!seen.taken.insert(hash).second) {
      return false;
    }
    ++taken_of_code_[{kernel, shape.code_hash}];
    ++total_;
    return true;
  }

  std::map<std::pair<uint32_t, Shape>, Configuration> configurations_;
  std::map<std::pair<uint32_t, uint64_t>, uint32_t> taken_of_code_;
  size_t total_ = 0;
};

}  // namespace warpglass
