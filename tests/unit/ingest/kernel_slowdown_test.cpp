#include "report/ingest/kernel_slowdown.hpp"

#include <gtest/gtest.h>

namespace warpglass {
namespace {

constexpr DeviceRecord kH100{.memory_kilobytes_per_second = 3'352'320'000,
                             .clock_khz = 1'980'000,
                             .sm_count = 132,
                             .compute_major = 9};

int64_t reported_ns(uint32_t blocks, uint16_t threads, int64_t recorded_ns,
                    const DeviceRecord& device = kH100) {
  const KernelRecord kernel{.grid = {blocks, 1, 1}, .block = {threads, 1, 1}};
  return recorded_ns - kernel_slowdown_ns(device, kernel, recorded_ns);
}

// Recorded and bare times on an H100, from among those that the constants were chosen on.
TEST(KernelSlowdown, ShortWarpsComeNearTheirBareTime) {
  const auto expect_near = [](int64_t reported, double bare) {
    EXPECT_NEAR(static_cast<double>(reported), bare, 0.03 * bare);
  };
  expect_near(reported_ns(131'072, 1024, 165'630), 89'720);
  expect_near(reported_ns(131'072, 512, 129'380), 101'690);
  expect_near(reported_ns(131'072, 256, 114'880), 104'400);
  expect_near(reported_ns(524'288, 256, 470'240), 439'640);
  expect_near(reported_ns(1'048'576, 256, 733'663), 662'283);
}

TEST(KernelSlowdown, KernelsThatWaitStayAsRecorded) {
  EXPECT_EQ(reported_ns(131'072, 128, 177'730), 177'730);  // For DRAM.
  EXPECT_EQ(reported_ns(131'072, 256, 79'650), 79'650);    // For their blocks.
  EXPECT_EQ(reported_ns(132, 1024, 1400), 1400);           // For one wave to end.
}

TEST(KernelSlowdown, OtherAndUndescribedGpusStayAsRecorded) {
  DeviceRecord blackwell = kH100;
  blackwell.compute_major = 10;
  for (const DeviceRecord& device : {blackwell, DeviceRecord{.compute_major = 9}}) {
    EXPECT_EQ(reported_ns(131'072, 512, 129'380, device), 129'380);
  }
}

TEST(KernelSlowdown, ReportedTimeIsMonotonicAndBounded) {
  for (const uint32_t blocks : {300, 4096, 131'072}) {
    for (const uint16_t threads : {32, 100, 256, 1024}) {
      const int warps = (threads + 31) / 32;
      int64_t before_ns = 0;
      for (int64_t ns = 0; ns < blocks * 12 + 2000; ns += 1 + blocks / 100) {
        const int64_t now_ns = reported_ns(blocks, threads, ns);
        ASSERT_GE(now_ns, before_ns);
        ASSERT_LE(now_ns, ns);
        ASSERT_TRUE(now_ns == ns || now_ns >= 0.607 * blocks);
        ASSERT_TRUE(now_ns == ns || ns <= 0.3 * blocks * warps);
        before_ns = now_ns;
      }
    }
  }
}

}  // namespace
}  // namespace warpglass
