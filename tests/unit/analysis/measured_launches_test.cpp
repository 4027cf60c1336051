#include "analysis/rules/measured_launches.hpp"

#include <gtest/gtest.h>

namespace warpglass {
namespace {

using Matches = std::vector<Index>;

MeasuredKernel shape(double duration_us, int passes = 1) {
  MeasuredKernel kernel;
  kernel.name = "matmul";
  kernel.duration_ns = 1000 * duration_us;
  kernel.passes = passes;
  return kernel;
}

// Launches of one kernel with one grid, which only their durations tell apart.
Matches matches_of(const std::vector<int64_t>& launches_us,
                   const std::vector<MeasuredKernel>& measured) {
  Timeline timeline;
  timeline.functions.push_back({.name = "matmul"});
  timeline.op_types.emplace_back();
  for (const int64_t us : launches_us) {
    timeline.ops.push_back({.time = {0, 1000 * us}});
  }
  return match_launches(timeline, measured);
}

TEST(MeasuredLaunches, EachShapeStandsForTheLaunchesOfItsDuration) {
  EXPECT_EQ(matches_of({100, 900, 110, 95, 1000}, {shape(1000), shape(100)}),
            (Matches{1, 0, 1, 1, 0}));
}

TEST(MeasuredLaunches, AShapeThatWasNotMeasuredBorrowsNoCounters) {
  EXPECT_EQ(matches_of({100, 300, 1000}, {shape(1000), shape(100)}), (Matches{1, kNone, 0}));
}

TEST(MeasuredLaunches, AKernelThatRanFasterAloneIsStillFound) {
  EXPECT_EQ(matches_of({300, 320, 2000}, {shape(100)}), (Matches{0, 0, kNone}));
}

TEST(MeasuredLaunches, CountersGoBeforeACloserTime) {
  EXPECT_EQ(matches_of({100, 120}, {shape(100, 0), shape(120)}), (Matches{1, 1}));
}

}  // namespace
}  // namespace warpglass
