#include "nvidia/spread_schedule.hpp"

#include <gtest/gtest.h>

#include <map>
#include <utility>

namespace warpglass {
namespace {

// Runs a program, given as one letter for each launch, on 9 passes and 2 further stages.
struct SpreadRun {
  explicit SpreadRun(std::string_view program) {
    SpreadSchedule schedule(9);
    size_t last = 0;
    for (const char letter : program) {
      SpreadProgress& kernel = kernels[letter];
      kernel.has_stage.resize(11);
      if (const auto stage = kernel.is_whole() ? std::nullopt : schedule.stage_for(kernel)) {
        EXPECT_FALSE(kernel.has_stage[*stage]);
        kernel.has_stage[*stage] = true;
        changes += std::exchange(last, *stage) != *stage ? 1 : 0;
      }
    }
  }

  std::map<char, SpreadProgress> kernels;
  int changes = 0;
};

std::string repeated(const std::string& launches, int times) {
  std::string program;
  while (times-- > 0) {
    program += launches;
  }
  return program;
}

TEST(SpreadSchedule, TakesOneTurnOfALoopForEachStage) {
  SpreadRun run("xyy" + repeated("abcdef", 12));
  EXPECT_TRUE(run.kernels['a'].is_whole() && run.kernels['f'].is_whole());
  EXPECT_EQ(run.changes, 10);
  EXPECT_FALSE(run.kernels['y'].is_whole());
}

TEST(SpreadSchedule, ServesFrequentAndRareKernelsTogether) {
  SpreadRun run(repeated("e" + repeated("abc", 6) + "lo", 13));
  for (const auto& [letter, kernel] : run.kernels) {
    EXPECT_TRUE(kernel.is_whole()) << letter;
  }
  EXPECT_LT(run.changes, 25);
}

TEST(SpreadSchedule, IsNotHeldUpByAKernelThatStops) {
  SpreadRun run(repeated("ab", 4) + repeated("a", 12) + repeated("c", 13));
  EXPECT_TRUE(run.kernels['a'].is_whole() && run.kernels['c'].is_whole());
}

}  // namespace
}  // namespace warpglass
