#include "report/ingest/counters/padded_ranges.hpp"

#include <gtest/gtest.h>

namespace warpglass {
namespace {

// What becomes of a value of 100, where the kernel ran for a quarter of the range.
double unpadded(const std::string& name) {
  Metrics metrics{{kActiveCycles, {1000}}, {kElapsedCycles, {4000}}, {name, {100}}};
  remove_padding(metrics, "unknown");
  return metrics.at(name).value.value();
}

TEST(PaddedRanges, TimesShrink) {
  for (const char* name : {"gpu__time_duration.sum", "gpc__cycles_elapsed.max",
                           "sys__cycles_active.sum", "dram__bytes.sum.peak_sustained_elapsed"}) {
    EXPECT_DOUBLE_EQ(unpadded(name), 25) << name;
  }
}

TEST(PaddedRanges, RatesOverTheRangeGrow) {
  for (const char* name :
       {"dram__bytes.sum.per_second", "sm__inst_executed.avg.per_cycle_elapsed",
        "sm__throughput.avg.pct_of_peak_sustained_elapsed",
        "TPC.TriageCompute.sm__inst_executed.avg.pct_of_peak_sustained_elapsed"}) {
    EXPECT_DOUBLE_EQ(unpadded(name), 400) << name;
  }
}

TEST(PaddedRanges, CountsClockRatesAndRatesWhileActiveStay) {
  for (const char* name :
       {"dram__bytes.sum", "sm__cycles_active.avg", "lts__t_sector_hit_rate.pct",
        "sm__cycles_elapsed.avg.per_second", "sm__warps_active.avg.pct_of_peak_sustained_active",
        "dram__bytes.sum.peak_sustained", "dram__bytes.sum.peak_sustained_elapsed.per_second"}) {
    EXPECT_DOUBLE_EQ(unpadded(name), 100) << name;
  }
}

TEST(PaddedRanges, WithoutTheKernelsShareOnlyCountsAreKept) {
  Metrics metrics{{kElapsedCycles, {4000}},
                  {"dram__bytes.sum", {100}},
                  {"dram__bytes.sum.per_second", {100, "byte/s"}},
                  {"gpu__time_duration.sum", {std::nullopt, "s", "overflowed"}}};
  remove_padding(metrics, "too few repeats");
  EXPECT_EQ(metrics.at("dram__bytes.sum").value, 100);
  const MetricValue& rate = metrics.at("dram__bytes.sum.per_second");
  EXPECT_FALSE(rate.value);
  EXPECT_EQ(rate.unit, "byte/s");
  EXPECT_EQ(rate.caveat, "too few repeats");
  EXPECT_EQ(metrics.at("gpu__time_duration.sum").caveat, "overflowed");
}

}  // namespace
}  // namespace warpglass
