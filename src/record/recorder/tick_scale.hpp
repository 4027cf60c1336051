// Turns ticks into CLOCK_MONOTONIC, for moments near the latest reading of the clocks.
#pragma once

#include <algorithm>

#include "journal/records.hpp"

namespace warpglass {

class TickScale {
 public:
  TickScale() = default;
  explicit TickScale(const ClockRecord& first) : first_(first), latest_(first) {}

  const ClockRecord& first() const { return first_; }
  const ClockRecord& latest() const { return latest_; }

  void add(const ClockRecord& reading) {
    latest_ = reading;
    ns_per_tick_ = static_cast<double>(latest_.monotonic_ns - first_.monotonic_ns) /
                   static_cast<double>(std::max<Ticks>(latest_.ticks - first_.ticks, 1));
  }

  int64_t ns_of(Ticks ticks) const {
    const auto since = static_cast<double>(static_cast<int64_t>(ticks - latest_.ticks));
    return latest_.monotonic_ns + static_cast<int64_t>(since * ns_per_tick_);
  }

 private:
  ClockRecord first_{};
  ClockRecord latest_{};
  double ns_per_tick_ = 0;
};

}  // namespace warpglass
