#include "report/ingest/counters/odd_repeats.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace warpglass {
namespace {

using Passes = std::set<uint32_t>;

Passes odd_of(const std::vector<int64_t>& times_us, const Passes& with_other_sizes = {}) {
  std::map<uint32_t, RangeFacts> by_pass;
  for (uint32_t pass = 0; pass < times_us.size(); ++pass) {
    by_pass[pass] = {1, with_other_sizes.contains(pass) ? 7U : 0U, times_us[pass] * 1000};
  }
  return odd_repeats(by_pass);
}

TEST(OddRepeats, APauseOfTheHostIsNoOtherWork) {
  EXPECT_EQ(odd_of({1421, 1395, 1428, 1414, 1388, 1441, 2501, 1415, 1407}), Passes{});
  EXPECT_EQ(odd_of({2411, 1250, 1211, 1235, 2170, 1222, 1238, 1255, 1213}), Passes{});
}

TEST(OddRepeats, APassThatIsQuickToSetUpIsNoOtherWork) { EXPECT_EQ(odd_of({975, 92}), Passes{}); }

TEST(OddRepeats, OneMuchLongerRepeatIs) {
  EXPECT_EQ(odd_of({1400, 1400, 4000, 1400, 1400}), Passes{2});
  EXPECT_EQ(odd_of({4000, 1400, 1400, 1400}), (Passes{1, 2, 3}));
}

TEST(OddRepeats, ManyLongerRepeatsAre) {
  EXPECT_EQ(odd_of({1400, 2400, 1400, 1400, 2400, 1400}), (Passes{1, 4}));
  EXPECT_EQ(odd_of({1400, 2400}), Passes{1});
}

TEST(OddRepeats, NoPauseMakesARepeatShorter) {
  EXPECT_EQ(odd_of({2400, 2400, 1400, 2400, 2400}), Passes{2});
}

TEST(OddRepeats, ArgumentsCountWhereTimeCannotTell) {
  EXPECT_EQ(odd_of({1400, 1400, 1400}, {1}), Passes{1});
  EXPECT_EQ(odd_of({9000, 9000, 9000}, {1}), Passes{});
}

}  // namespace
}  // namespace warpglass
