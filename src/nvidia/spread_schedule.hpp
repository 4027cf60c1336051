// Decides which stage of its measurement each repeat of a kernel gets.
//
// Changing the hardware's pass is slow and changing the instrument slower, while adding one more
// launch to an open pass is cheap. So the device stays at one stage until every kernel that is
// still repeating has had it, which is usually one turn of the program's loop. A kernel that has
// stopped repeating holds nobody up.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace warpglass {

struct SpreadProgress {
  std::vector<bool> has_stage;
  int64_t last_seen = 0;
  int64_t longest_gap = 0;
  int64_t waited = 0;

  bool is_whole() const { return std::ranges::count(has_stage, false) == 0; }
};

class SpreadSchedule {
 public:
  // The first `passes` stages share one instrument, and each later one has its own.
  explicit SpreadSchedule(size_t passes = 0) : passes_(passes) {}

  // Call it for each launch of an unfinished kernel, which must outlive the schedule. The first
  // launch warms up and gets no stage.
  std::optional<size_t> stage_for(SpreadProgress& kernel) {
    const int64_t previous = std::exchange(kernel.last_seen, ++now_);
    if (previous == 0) {
      kernels_.push_back(&kernel);
      return std::nullopt;
    }
    kernel.longest_gap = std::max(kernel.longest_gap, now_ - previous);
    if (kernel.has_stage[stage_]) {
      const size_t next = next_stage(kernel);
      const bool leaves_passes = stage_ < passes_ && next >= passes_;
      const bool others_first =
          leaves_passes ? is_awaited(0, passes_, kernel) : is_stage_awaited(kernel);
      if (others_first && ++kernel.waited <= kPatience) {
        return std::nullopt;
      }
      stage_ = next;
    }
    kernel.waited = 0;
    return stage_;
  }

  // Whether a kernel other than this one is expected to come for the current stage.
  bool is_stage_awaited(const SpreadProgress& kernel) const {
    return is_awaited(stage_, stage_ + 1, kernel);
  }

 private:
  // How many of its own repeats a kernel lets pass for the sake of rarer ones.
  static constexpr int64_t kPatience = 32;

  size_t next_stage(const SpreadProgress& kernel) const {
    for (const size_t cycle : {stage_ < passes_ ? passes_ : 0, kernel.has_stage.size()}) {
      for (size_t step = 1; step <= cycle; ++step) {
        if (!kernel.has_stage[(stage_ + step) % cycle]) {
          return (stage_ + step) % cycle;
        }
      }
    }
    return stage_;
  }

  bool is_awaited(size_t first, size_t end, const SpreadProgress& asking) const {
    return std::ranges::any_of(kernels_, [&](const SpreadProgress* other) {
      const int64_t gap = other->longest_gap > 0 ? other->longest_gap : asking.longest_gap;
      const auto stages = other->has_stage.begin();
      return other != &asking && now_ - other->last_seen <= gap &&
             std::find(stages + first, stages + end, false) != stages + end;
    });
  }

  size_t passes_;
  size_t stage_ = 0;
  int64_t now_ = 0;  // In launches.
  std::vector<const SpreadProgress*> kernels_;
};

}  // namespace warpglass
