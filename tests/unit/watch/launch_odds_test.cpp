#include "inject/watch/launch_odds.hpp"

#include <gtest/gtest.h>

namespace warpglass {
namespace {

constexpr int64_t kLaunchNs = 6000;

// One in how many launches is timed, once `reading` is known.
float odds_after(TimedLaunchRecord reading) {
  static TextId last_work = 0;
  reading.work = ++last_work;
  reading.launch_ns = kLaunchNs;
  note_launch_time(reading);
  float chance = 0;
  while (chance == 0) {
    chance = draw_launch(reading.work);
  }
  return 1 / chance;
}

TEST(LaunchOdds, ABusyGpuHasOneSampleInFourMilliseconds) {
  EXPECT_NEAR(odds_after({.was_queued = 1, .elapsed_ns = 10'000}), 400, 0.1);
  EXPECT_NEAR(odds_after({.was_queued = 1, .elapsed_ns = 1'000'000}), 4, 0.1);
}

TEST(LaunchOdds, ShortKernelsThatTheGpuWaitsForAreSeldomTimed) {
  EXPECT_GT(odds_after({.elapsed_ns = kLaunchNs + 10'000}), 2000);
  EXPECT_NEAR(odds_after({.elapsed_ns = kLaunchNs / 2}), 4096, 0.1);
}

TEST(LaunchOdds, ALongKernelLosesLittleByFindingTheGpuIdle) {
  EXPECT_LT(odds_after({.elapsed_ns = kLaunchNs + 1'000'000}), 4.4);
}

}  // namespace
}  // namespace warpglass
