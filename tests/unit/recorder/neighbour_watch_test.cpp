#include "record/recorder/neighbour_watch.hpp"

#include <gtest/gtest.h>

#include "nvidia/gpu_key.hpp"

namespace warpglass {
namespace {

bool is_idle(int64_t /*pid*/) { return false; }
bool is_working(int64_t /*pid*/) { return true; }

TEST(GpuUsers, TheJobsOwnProcessesAreNoNeighbours) {
  EXPECT_FALSE((GpuUsers{.present = {7, 8}, .of_job = {7, 8}}).has_neighbour(is_working));
}

TEST(GpuUsers, AnEarlierProcessCountsWhileItWorks) {
  const GpuUsers users{.earlier = {3}, .present = {3, 7}, .of_job = {7}};
  EXPECT_TRUE(users.has_neighbour(is_working));
  EXPECT_FALSE(users.has_neighbour(is_idle));
  EXPECT_FALSE((GpuUsers{.earlier = {3}, .present = {7}, .of_job = {7}}).has_neighbour(is_working));
}

TEST(GpuUsers, ALaterProcessCountsAtOnce) {
  EXPECT_TRUE((GpuUsers{.present = {7, 9}, .of_job = {7}}).has_neighbour(is_idle));
}

TEST(GpuUsers, UnderTheHostsIdsTheJobIsNotItsOwnNeighbour) {
  EXPECT_FALSE((GpuUsers{.present = {70007}}).has_neighbour(is_working));
  EXPECT_TRUE((GpuUsers{.earlier = {70003}, .present = {70003, 70007}}).has_neighbour(is_working));
}

TEST(GpuKey, NvmlAndTheDriverAgree) {
  const std::array<char, 16> bytes = {'\xfa', '\x00', '\x3c', '\x8e', '\x55'};
  EXPECT_EQ(gpu_key(bytes), gpu_key("GPU-fa003c8e-5500-0000-0000-000000000000"));
  EXPECT_NE(gpu_key(bytes), gpu_key("GPU-fa013c8e-5500-0000-0000-000000000000"));
}

}  // namespace
}  // namespace warpglass
