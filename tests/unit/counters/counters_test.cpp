#include <cuda_occupancy.h>
#include <gtest/gtest.h>

#include "analysis/kernel/formula.hpp"
#include "analysis/kernel/rules.hpp"
#include "analysis/kernel/sass.hpp"
#include "base/error.hpp"
#include "gpu/launch_filter.hpp"
#include "gpu/occupancy.hpp"
#include "gpu/spread_schedule.hpp"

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

int toolkit_blocks(const Architecture& architecture, const BlockResources& block) {
  cudaOccDeviceProp device;
  device.computeMajor = architecture.major;
  device.computeMinor = architecture.minor;
  device.maxThreadsPerBlock = kMaxBlockThreads;
  device.maxThreadsPerMultiprocessor = 32 * architecture.max_warps;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.numSms = 1;
  device.sharedMemPerBlock = 48 << 10;
  device.sharedMemPerMultiprocessor = architecture.shared_bytes;
  device.sharedMemPerBlockOptin = max_block_shared_bytes(architecture);
  device.reservedSharedMemPerBlock = architecture.shared_bytes - device.sharedMemPerBlockOptin;
  cudaOccFuncAttributes function;
  function.maxThreadsPerBlock = kMaxBlockThreads;
  function.numRegs = block.registers;
  function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  function.maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin;
  const cudaOccDeviceState state;
  cudaOccResult result{};
  EXPECT_EQ(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state,
                                                    block.threads, block.shared_bytes),
            CUDA_OCC_SUCCESS);
  return result.activeBlocksPerMultiprocessor;
}

TEST(Occupancy, AgreesWithTheToolkitsCalculator) {
  for (const char* chip :
       {"tu102", "ga100", "ga102", "ga10b", "ad102", "gh100", "gb100", "gb110", "gb10b", "gb202"}) {
    const Architecture architecture = *architecture_of(chip);
    for (int64_t threads = 1; threads <= kMaxBlockThreads; threads += 31) {
      for (int64_t registers = 1; registers <= kMaxThreadRegisters; registers += 11) {
        for (int64_t shared = 0; shared <= max_block_shared_bytes(architecture); shared += 7001) {
          const BlockResources block{threads, registers, shared};
          ASSERT_EQ(compute_occupancy(architecture, block).blocks,
                    toolkit_blocks(architecture, block))
              << chip << ' ' << threads << ' ' << registers << ' ' << shared;
        }
      }
    }
  }
}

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

// A kernel of 1 ms on an H100, to which a test adds the signs of one fault.
class Rules : public testing::Test {
 protected:
  void busy(const std::string& counter, double percent) {
    kernel_.metrics[counter + ".avg.pct_of_peak_sustained_elapsed"].value = percent;
  }
  void speed_of_light(double sm, double memory) {
    busy("sm__throughput", sm);
    busy("gpu__compute_memory_throughput", memory);
  }
  void add(const char* sass, const CodeCounters& counters) {
    source_.instructions.push_back({.sass = sass, .opcode = opcode_of(sass), .counters = counters});
    source_.total.add(counters);
  }
  std::string found() {
    add_launch_metrics(kernel_);
    std::string rules;
    for (const KernelFinding& each : diagnose_kernel(kernel_, source_).findings) {
      rules += each.finding.rule;
    }
    return rules;
  }

  MeasuredKernel kernel_{.compute_major = 9,
                         .sm_count = 132,
                         .l2_bytes = 50 << 20,
                         .grid = {100'000, 1, 1},
                         .block = {256, 1, 1},
                         .registers = 32,
                         .duration_ns = 1e6};
  KernelSource source_;
};

TEST_F(Rules, OneExtraSectorIsMisalignmentUnlessDramIsFull) {
  speed_of_light(20, 70);
  add("LDG.E R2, [R2.64]",
      {.executions = 100, .thread_executions = 3200, .sectors = 500, .excess_sectors = 100});
  EXPECT_EQ(found(), "misaligned-access");
  busy("gpu__dram_throughput", 90);
  EXPECT_EQ(found(), "");
}

TEST_F(Rules, ARaggedEdgeDoesNotShowInTheFigures) {
  speed_of_light(20, 70);
  add("LDG.E R2, [R2.64]",
      {.executions = 100, .thread_executions = 3200, .sectors = 1597, .excess_sectors = 1198});
  EXPECT_EQ(diagnose_kernel(kernel_, source_).findings.at(0).finding.detail,
            "16 sectors a request where 4 would do.");
}

TEST_F(Rules, IndexArithmeticIsIntegerBound) {
  speed_of_light(85, 20);
  add("IMAD R2, R3, R4, RZ", {.executions = 90, .thread_executions = 2880});
  add("FADD R2, R3, R4", {.executions = 10, .thread_executions = 320});
  EXPECT_EQ(found(), "integer-bound");
}

TEST_F(Rules, RereadingIsPoorLocality) {
  speed_of_light(40, 85);
  kernel_.metrics["dram__bytes_read.sum"].value = 1e8;
  kernel_.metrics["l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"].value = 1e8 / 32;
  EXPECT_EQ(found(), "");
  kernel_.metrics["l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"].value = 1e8;
  EXPECT_EQ(found(), "poor-locality");
}

TEST_F(Rules, ATailWaveNeedsIdleSms) {
  speed_of_light(55, 10);
  kernel_.grid[0] = 132 * 8 + 10;
  kernel_.metrics["sm__cycles_active.max"].value = 100;
  kernel_.metrics["sm__cycles_active.avg"].value = 95;
  EXPECT_EQ(found(), "");
  kernel_.metrics["sm__cycles_active.avg"].value = 55;
  EXPECT_EQ(found(), "tail-wave");
}

TEST_F(Rules, ATensorPipelineIsNotBlamedForBarriersOrOccupancy) {
  speed_of_light(50, 30);
  kernel_.dynamic_shared_bytes = 200'000;
  kernel_.metrics["smsp__pcsamp_warps_issue_stalled_barrier"].value = 1000;
  EXPECT_NE(found(), "");
  busy("sm__pipe_tensor_cycles_active", 50);
  EXPECT_EQ(found(), "");
}

TEST_F(Rules, AKernelAsShortAsItsLaunchGetsNothing) {
  speed_of_light(1, 1);
  kernel_.grid[0] = 1;
  EXPECT_EQ(found(), "small-grid");
  kernel_.duration_ns = 2500;
  EXPECT_EQ(found(), "");
}

}  // namespace
}  // namespace warpglass
