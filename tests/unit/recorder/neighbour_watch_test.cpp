#include "record/recorder/neighbour_watch.hpp"

#include <gtest/gtest.h>

#include "nvidia/gpu_key.hpp"

namespace warpglass {
namespace {

constexpr int64_t kSecond = 1'000'000'000;

// The job's ids are those below 10.
GpuUsers after(std::set<int64_t> earlier, const std::vector<std::set<int64_t>>& each_second) {
  GpuUsers users(std::move(earlier));
  int64_t now_ns = 0;
  for (const std::set<int64_t>& present : each_second) {
    users.note(present, now_ns += kSecond, [](int64_t pid) { return pid < 10; });
  }
  return users;
}

TEST(GpuUsers, TheJobsOwnProcessesAreNoNewcomers) {
  EXPECT_FALSE(after({}, {{7}, {7, 8}}).has_newcomer(1));
  EXPECT_FALSE(after({}, {{707}, {707, 708}}).has_newcomer(2));
}

TEST(GpuUsers, AnEarlierProcessIsNoNewcomer) {
  EXPECT_FALSE(after({30, 31}, {{30, 7}}).has_newcomer(1));
  EXPECT_FALSE(after({30}, {{30, 7}, {}, {30, 7}}).has_newcomer(1)) << "NVML failed once";
}

TEST(GpuUsers, ANewcomerShowsByItsIdOrByTheCount) {
  EXPECT_TRUE(after({}, {{7}, {7, 90}}).has_newcomer(8));
  EXPECT_TRUE(after({}, {{707}, {707, 790}}).has_newcomer(1));
}

TEST(GpuUsers, ANewcomerIsRememberedForAWhile) {
  std::vector<std::set<int64_t>> seconds = {{90}, {}, {7}};
  EXPECT_TRUE(after({}, seconds).has_newcomer(1));
  seconds.resize(15, {7});
  EXPECT_FALSE(after({}, seconds).has_newcomer(1));
}

TEST(GpuKey, NvmlAndTheDriverAgree) {
  const std::array<char, 16> bytes = {'\xfa', '\x00', '\x3c', '\x8e', '\x55'};
  EXPECT_EQ(gpu_key(bytes), gpu_key("GPU-fa003c8e-5500-0000-0000-000000000000"));
  EXPECT_NE(gpu_key(bytes), gpu_key("GPU-fa013c8e-5500-0000-0000-000000000000"));
}

}  // namespace
}  // namespace warpglass
