// How a process's loop fares once it has been diagnosed, from its counts of launches and steps.
// Its memory does not grow with the run.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "journal/phase_records.hpp"

namespace warpglass {

// What a process had launched by a moment of CLOCK_MONOTONIC.
struct LoopCounts {
  int64_t monotonic_ns = 0;
  uint64_t launches = 0;
  uint64_t steps = 0;
};

class LoopChanges {
 public:
  // `start_ns` is when the program started, by CLOCK_MONOTONIC.
  LoopChanges(const UntracedStepsRecord& loop, int64_t start_ns)
      : loop_(loop), start_ns_(start_ns) {}

  void add(const LoopCounts& counts);
  // Launches were lost since the last counts, so the time from then tells nothing.
  void skip() { last_.reset(); }

  // One for each kind of change that lasted.
  std::vector<std::string> sentences() const;

 private:
  enum Kind { kSame, kSlower, kFaster, kOtherWork, kPaused, kKinds };

  struct Total {
    int64_t ns = 0;
    uint64_t steps = 0;
    int64_t longest_ns = 0;  // Of its unbroken stretches.
    int64_t longest_start_ns = 0;
  };

  Kind kind_of(int64_t ns, uint64_t launches, uint64_t steps) const;

  UntracedStepsRecord loop_;
  int64_t start_ns_;
  std::optional<LoopCounts> last_;
  std::array<Total, kKinds> totals_{};
  Kind current_ = kKinds;
  int64_t current_start_ns_ = 0;
};

}  // namespace warpglass
