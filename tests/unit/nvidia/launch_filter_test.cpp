#include "nvidia/launch_filter.hpp"

#include <gtest/gtest.h>

namespace warpglass {
namespace {

TEST(RangeFilter, MatchesNestedRangesInOrder) {
  const NamedRange open[] = {{"", "epoch 3", false}, {"", "step"}, {"model", "fwd/attn"}};
  for (const char* filter :
       {"step/", "step", "epoch 3", "regex:epoch \\d/step", "model@fwd/attn/", "step/*/"}) {
    EXPECT_TRUE(RangeFilter(filter).matches(open)) << filter;
  }
  for (const char* filter : {"epoch 3/", "step/epoch 3", "model@step/", "ste/", "/"}) {
    EXPECT_FALSE(RangeFilter(filter).matches(open)) << filter;
  }
}

}  // namespace
}  // namespace warpglass
