#include "record/recorder/loop_changes.hpp"

#include <gtest/gtest.h>

namespace warpglass {
namespace {

using Sentences = std::vector<std::string>;

constexpr int64_t kSecond = 1'000'000'000;

// It was traced at 100 steps a second, of 20 launches each, and is watched from its 5th second on.
class WatchedLoop : public testing::Test {
 protected:
  static constexpr int64_t kStartNs = 1000 * kSecond;

  WatchedLoop() { changes_.add(counts_); }

  void run(int seconds, uint64_t steps_a_second, uint64_t launches_a_second) {
    for (int second = 0; second < seconds; ++second) {
      counts_.monotonic_ns += kSecond;
      counts_.steps += steps_a_second;
      counts_.launches += launches_a_second;
      changes_.add(counts_);
    }
  }
  void run(int seconds, uint64_t steps_a_second = 100) {
    run(seconds, steps_a_second, 20 * steps_a_second);
  }

  void expect_only(const std::string& words) const {
    const Sentences said = changes_.sentences();
    ASSERT_EQ(said.size(), 1U);
    EXPECT_NE(said[0].find(words), std::string::npos) << said[0];
  }

  LoopChanges changes_{{.step_launches = 20, .step_ns = kSecond / 100}, kStartNs};
  LoopCounts counts_{.monotonic_ns = kStartNs + 5 * kSecond, .launches = 6000, .steps = 300};
};

TEST_F(WatchedLoop, AWanderingPaceIsNoChange) {
  run(10, 85);
  run(10, 115);
  EXPECT_EQ(changes_.sentences(), Sentences());
}

TEST_F(WatchedLoop, ABriefChangeIsLeftOut) {
  run(2);
  run(1, 50);
  EXPECT_EQ(changes_.sentences(), Sentences());
}

TEST_F(WatchedLoop, ASmallPartOfALongRunIsLeftOut) {
  run(100);
  run(5, 50);
  EXPECT_EQ(changes_.sentences(), Sentences());
}

TEST_F(WatchedLoop, SlowerSteps) {
  run(10);
  run(6, 50);
  expect_only("for 6 s of the next 16, a step was slower, 20 ms and not 10.");
}

TEST_F(WatchedLoop, FasterSteps) {
  run(4, 200);
  expect_only("a step was faster, 5 ms and not 10.");
}

TEST_F(WatchedLoop, LaunchesWithoutStepsAreAnotherPhase) {
  run(4, 0, 2000);
  expect_only("another phase");
}

TEST_F(WatchedLoop, StepsWithOtherLaunchesAreAnotherPhase) {
  run(3, 100, 4000);
  run(3, 100, 1000);
  expect_only("for 6 s of the next 6, the program was in another phase");
}

TEST_F(WatchedLoop, APauseIsNoSlowStep) {
  run(4, 0, 3);
  expect_only("launched next to nothing");
}

TEST_F(WatchedLoop, LostLaunchesAreNoPause) {
  run(4);
  changes_.skip();
  counts_.monotonic_ns += 5 * kSecond;
  run(4);
  EXPECT_EQ(changes_.sentences(), Sentences());
}

TEST_F(WatchedLoop, TheDelayLeadsToTheLongestStretch) {
  for (const int slow_seconds : {2, 5, 3}) {
    run(10);
    run(slow_seconds, 50);
  }
  expect_only("for 10 s of the next 40");
  expect_only("--delay 27.");
}

}  // namespace
}  // namespace warpglass
