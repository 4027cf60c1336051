// A program's loop, and how to find it from the pattern of launches. `calls` are those of one
// process that issue GPU work. range_loops.hpp finds it from ranges.
#pragma once

#include "analysis/timeline/timeline.hpp"
#include "nvidia/launch_pattern.hpp"

namespace warpglass {

// Beyond any report's times, and with a length that does not overflow.
constexpr Interval kAllTime{INT64_MIN / 2, INT64_MAX / 2};
// A loop's steps must hold this share of the launches.
constexpr double kLeastLoopShare = 0.6;

struct Loop {
  std::string name;             // The range's, or that of the kernel which begins each step.
  std::vector<Interval> hosts;  // When the host began and ended each step.
  // Where it was found by the pattern of launches: how many a step has, a kernel that runs once in
  // each, and how many come before that kernel.
  Index launches = 0;
  Index kernel = kNone;
  Index lead = 0;
  // If that kernel runs more often, only its launch after this one counts.
  Index after = kNone;

  bool is_by_range() const { return kernel == kNone; }
};

// What tells whether a program did little but compile and tune, from its first GPU work on.
struct TuningSigns {
  std::optional<Interval> time;
  int64_t loads = 0;  // Of code.
  int64_t busy_ns = 0;

  void add(const TuningSigns& later);
  bool is_tuning() const;
};

TuningSigns tuning_within(const Timeline& timeline, Interval time);

// A kernel that runs once a step recurs after a steady number of launches: the step's length.
std::optional<Loop> loop_by_pattern(const Timeline& timeline, std::span<const Index> calls);

// The steps of a pattern that was found in another stretch, however few of them this one holds.
std::optional<Loop> loop_like(const Loop& known, const Timeline& timeline,
                              std::span<const Index> calls);

bool loads_code(const Timeline& timeline, Index call);

// Whether the program did little but compile and tune from its first GPU work until `end_ns`: it
// loaded code again and again, and the GPU was mostly idle.
bool compiles_until(const Timeline& timeline, int64_t end_ns);

}  // namespace warpglass
