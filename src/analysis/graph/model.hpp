// A timeline made ready for questions: its graph, its steady state, and what each call is for.
#pragma once

#include <functional>

#include "analysis/graph/graph.hpp"

namespace warpglass {

// Up to here a copy's time is mostly its fixed cost: it moves in about a microsecond.
constexpr int64_t kSmallCopyBytes = 64 << 10;

// A wait takes the role of the copy that it is there for.
enum class Role : uint8_t {
  kOutside,  // Not in the steady state.
  kOther,
  kLaunch,  // Or anything else that a graph can hold.
  kNeedlessWait,
  kReadback,
  kSmallCopy,
  kPageableCopy,
  kPinnedCopy,
  kAllocation,
};

struct Model {
  Model(const Timeline& timeline, const Graph& graph, const IntervalSet& steady);

  // The calls with this role, without the waits that belong to them unless they are all there is.
  std::vector<Index> calls_with(Role role) const;
  bool is_wait_call(Index call) const {
    return is_wait(timeline.type_of(timeline.calls[call]).category);
  }

  const Timeline& timeline;
  const Graph& graph;
  const IntervalSet& steady;
  std::vector<Role> roles;
  // Each thread's last wait. No fix removes it, since what follows the steady state needs its
  // results.
  std::vector<Index> final_waits;
};

using Fix = std::function<void(Costs&)>;

}  // namespace warpglass
