#include "report/kernels/formula.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace warpglass {
namespace {

std::optional<double> compute(std::string_view formula) {
  return evaluate_formula(formula, [](const MetricUse& use) {
    return use.name == "two.sum" ? std::optional(2.0) : std::nullopt;
  });
}

TEST(Formula, FollowsPrecedenceAndPassesUnknownsOn) {
  EXPECT_EQ(compute("1 + two.sum * (4 - 1) / -2 "), -2);
  EXPECT_EQ(compute("first(absent?, two.sum, 9) + max(1, absent, 3) + sum(absent, 1, 1e1)"), 16);
  EXPECT_EQ(compute("two.sum + absent"), std::nullopt);
  EXPECT_EQ(compute("1 / (two.sum - 2)"), std::nullopt);
  for (const char* bad : {"", "1 +", "(1", "1 2", "min(1, 2)"}) {
    EXPECT_THROW(compute(bad), Error) << bad;
  }
  EXPECT_THROW(compute(std::string(100'000, '(')), Error);
}

}  // namespace
}  // namespace warpglass
