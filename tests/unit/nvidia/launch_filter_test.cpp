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

TEST(Collectives, AreKnownByName) {
  EXPECT_TRUE(is_collective("_Z40ncclDevKernel_AllGather_RING_LL"));
  EXPECT_TRUE(is_collective("cross_device_reduce_1stage"));
  EXPECT_TRUE(is_collective("oneShotAllReduce") && is_collective("_Z15fake_all_reducePi"));
  for (const char* name : {"reduce_kernel", "small_reduce", "func_clear", "_Z10sync_clockv"}) {
    EXPECT_FALSE(is_collective(name)) << name;
  }
}

}  // namespace
}  // namespace warpglass
