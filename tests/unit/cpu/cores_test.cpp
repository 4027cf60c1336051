#include <gtest/gtest.h>

#include "record/cpu/cpu_quota.hpp"
#include "record/recorder/spare_cores.hpp"

namespace warpglass {
namespace {

TEST(SpareCores, CountsOnlyOurOwnCoresAndOnlyTheTimeSinceTheLastLook) {
  cpu_set_t ours{};
  CPU_SET(0, &ours);
  CPU_SET(10, &ours);
  SpareCores cores(ours);
  const auto statistics = [](const std::string& first, const std::string& tenth) {
    return "cpu  0 0 0 9999 0 0 0 0 0 0\ncpu0 " + first +
           " 0 0 0 0 0 0\ncpu1 0 0 0 9999 0 0 0 0 0 0\ncpu10 " + tenth +
           " 0 0 0 0 0 0\nintr 1 2 3 4 5 6 7 8 9\n";
  };
  EXPECT_TRUE(cores.have_room(statistics("100 0 0 0", "0 0 0 100")));
  EXPECT_FALSE(cores.have_room(statistics("190 0 10 0", "80 0 0 120")));
  EXPECT_TRUE(cores.have_room(statistics("190 0 10 100", "180 0 0 120")));
  EXPECT_TRUE(SpareCores(ours).have_room(""));
}

TEST(CpuQuota, AddsUpTheLimitedGroupsOfBothVersions) {
  const ScratchFolder mount;
  std::filesystem::create_directories(mount.path() / "pod/job");
  std::filesystem::create_directories(mount.path() / "cpu,cpuacct");
  write_file(mount.path() / "pod/job/cpu.max", "max 100000\n");
  write_file(mount.path() / "pod/job/cpu.stat", "throttled_usec 999\n");
  write_file(mount.path() / "pod/cpu.max", "50000 100000\n");
  write_file(mount.path() / "pod/cpu.stat", "nr_throttled 3\nthrottled_usec 70\n");
  write_file(mount.path() / "cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write_file(mount.path() / "cpu,cpuacct/cpu.stat", "throttled_time 5\n");
  EXPECT_EQ(CpuQuota("0::/pod/job\n", mount.path()).throttled_ns(), 70'000);
  EXPECT_EQ(CpuQuota("4:memory:/x\n3:cpu,cpuacct:/docker/1\n", mount.path()).throttled_ns(), 5);
  EXPECT_FALSE(CpuQuota("0::/other\n", mount.path()).is_limited());
}

}  // namespace
}  // namespace warpglass
