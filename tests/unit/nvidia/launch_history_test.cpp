#include "nvidia/launch_history.hpp"

#include <gtest/gtest.h>

#include <string_view>

namespace warpglass {
namespace {

constexpr int64_t kGapNs = 1000;

struct LaunchingProgram {
  // One letter for each launch.
  void run(std::string_view step, int steps = 1) {
    for (int done = 0; done < steps; ++done) {
      for (const char kernel : step) {
        history.add(kernel, std::exchange(now_ns, now_ns + kGapNs));
      }
    }
  }

  RunningLoop loop() const { return history.running_loop().value(); }

  LaunchHistory history;
  int64_t now_ns = 0;
};

TEST(LaunchHistory, AStepIsTheWholeModelAndNotOneLayer) {
  LaunchingProgram program;
  program.run("xy");
  program.run("eabababu", 21);
  const RunningLoop loop = program.loop();
  EXPECT_EQ(loop.kernel, uint64_t{'e'});
  EXPECT_EQ(loop.step_launches, 8);
  EXPECT_EQ(loop.steps, 20);
  EXPECT_EQ(loop.start_ns, 2 * kGapNs);
  EXPECT_EQ(loop.step_ns(), 8 * kGapNs);
}

TEST(LaunchHistory, TwoStepsAreNoLoop) {
  LaunchingProgram program;
  EXPECT_FALSE(program.history.running_loop());
  program.run("abcd", 2);
  EXPECT_FALSE(program.history.running_loop());
  program.run("abcd");
  EXPECT_TRUE(program.history.running_loop());
}

TEST(LaunchHistory, ALoopThatEndedGivesWayToTheNext) {
  LaunchingProgram program;
  program.run("ab", 500);
  program.run("stuvwxyz");
  EXPECT_FALSE(program.history.running_loop());
  program.run("cde", 20);
  EXPECT_EQ(program.loop().step_launches, 3);
}

TEST(LaunchHistory, AFewSlowStepsDoNotMakeALoopLong) {
  LaunchingProgram program;
  for (int slow = 0; slow < 3; ++slow) {
    program.run("abcd");
    program.now_ns += 1'000'000 * kGapNs;
  }
  program.run("abcd", 18);
  EXPECT_EQ(program.loop().length_ns, 20 * 4 * kGapNs);
}

TEST(LaunchHistory, AWaitForTheGpuCountsOnce) {
  constexpr int64_t kWaitNs = 500 * kGapNs;
  LaunchingProgram program;
  for (int wait = 0; wait < 5; ++wait) {
    program.run("abcd", 4);
    program.now_ns += kWaitNs;
    program.history.add_wait(kWaitNs);
  }
  program.run("abcd");
  EXPECT_EQ(program.loop().length_ns, 20 * 4 * kGapNs + 5 * kWaitNs);
}

TEST(LaunchHistory, IssueTimeLeavesOutPausesAndEarlierLaunches) {
  LaunchHistory history;
  for (const int64_t now_ns : {0, 1, 2, 3, 100, 110, 900, 930, 5000}) {
    history.add(1, now_ns);
  }
  EXPECT_EQ(history.issue_ns(100), 20);
  EXPECT_EQ(history.issue_ns(5000), 0);
}

TEST(LaunchHistory, ALongRunForgetsOldLaunchesAndKeepsItsLoop) {
  constexpr int kSteps = 60'000;
  LaunchingProgram program;
  program.run("abcde", kSteps);
  EXPECT_LT(program.history.size(), 5 * kSteps);
  EXPECT_EQ(program.loop().step_launches, 5);
  EXPECT_EQ(program.loop().step_ns(), 5 * kGapNs);
}

}  // namespace
}  // namespace warpglass
