#include <gtest/gtest.h>

#include "analysis/kernel/explanations.hpp"
#include "analysis/kernel/makers.hpp"
#include "analysis/kernel/rules.hpp"
#include "analysis/kernel/rules/loop_strides.hpp"
#include "base/name_words.hpp"
#include "report/kernels/sass.hpp"

namespace warpglass {
namespace {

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
    source_.instructions.push_back({.pc_offset = 16 * std::ssize(source_.instructions),
                                    .sass = sass,
                                    .opcode = opcode_of(sass),
                                    .counters = counters});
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

TEST_F(Rules, AnAtomicThatIsRetriedManyTimesIsContended) {
  speed_of_light(18, 27);
  const auto with_rounds = [&](int64_t rounds) {
    source_ = {};
    const CodeCounters in_loop{
        .samples = 20, .executions = rounds, .thread_executions = 32 * rounds};
    add("LDG.E R5, [R4.64]", {.samples = 5, .executions = 1, .thread_executions = 32});
    add("LDS R10, [R6]", in_loop);
    add("ATOMS.CAST.SPIN R11, [R6], R10, R11", in_loop);
    add("@!P1 BRA 0x10", in_loop);
    return found();
  };
  EXPECT_EQ(with_rounds(100), "atomic-contention");
  EXPECT_EQ(with_rounds(2), "");
}

TEST_F(Rules, SamplesAloneShowALoopOfAtomicsThatTakesNearlyAllTheTime) {
  speed_of_light(18, 27);
  const auto with_samples_outside = [&](int64_t samples) {
    source_ = {};
    add("LDG.E R5, [R4.64]", {.samples = samples});
    for (const char* sass :
         {"LDS R10, [R6]", "ATOMS.CAST.SPIN R11, [R6], R10, R11", "@!P1 BRA 0x10"}) {
      add(sass, {.samples = 30});
    }
    return found();
  };
  EXPECT_EQ(with_samples_outside(10), "atomic-contention");
  EXPECT_EQ(with_samples_outside(60), "");
}

TEST_F(Rules, IdleSmsComeBeforeDependentLoads) {
  speed_of_light(1, 1);
  add("LDG.E.64 R2, [R4.64]", {});
  add("LDG.E R6, [R2.64]", {});
  add("FADD R7, R6, R6", {.samples = 100, .stalls = {{"long_scoreboard", 100}}});
  EXPECT_EQ(found(), "dependent-loads");
  kernel_.metrics.clear();
  speed_of_light(1, 1);
  kernel_.grid[0] = 1;
  EXPECT_EQ(found(), "small-griddependent-loads");
}

TEST_F(Rules, DoublesHoldUpWarpsThatWaitForTheirOwnResults) {
  speed_of_light(35, 5);
  busy("sm__pipe_fp64_cycles_active", 35);
  add("DFMA R2, R2, R4, R6", {.executions = 100, .thread_executions = 3200});
  kernel_.metrics["smsp__pcsamp_warps_issue_stalled_wait"].value = 1000;
  EXPECT_EQ(found(), "fp64-bound");
  kernel_.metrics["smsp__pcsamp_warps_issue_stalled_long_scoreboard"].value = 9000;
  EXPECT_EQ(found(), "");
}

TEST_F(Rules, ASineAndACosineOfOneAngleShareItsReduction) {
  speed_of_light(85, 5);
  busy("sm__issue_active", 85);
  const auto ran = [](int64_t times) {
    return CodeCounters{.executions = times, .thread_executions = 32 * times};
  };
  add("FMUL R2, R0, 0.63661974668502807617", ran(1));
  add("FSEL R3, R3, 0.041666727513074874878, !P0", ran(2));
  add("FFMA R4, R3, R5, R4", ran(97));
  EXPECT_EQ(
      diagnose_kernel(kernel_, source_).findings.at(0).finding.detail,
      "About 39% of the instructions make results exact, most of all those of sinf and cosf.");
}

TEST_F(Rules, StridesTellARowFromAColumn) {
  for (const char* sass :
       {"MOV R9, 0x4", "IMAD.WIDE R2, R0, R9, c[0x0][0x160]", "LDG.E R7, desc[UR4][R2.64+0x4]",
        "STG.E [R4.64], R7", "LDG.E R8, [R12.64]", "IADD3 R12, P1, R12, -0x10, RZ",
        "IMAD.WIDE R4, R6, 0x4, R4", "VIADD R0, R0, 0x2", "@P0 BRA 0x10", "STG.E [R2.64], R7"}) {
    add(sass, {});
  }
  const std::vector<int64_t> strides = loop_strides(source_.instructions);
  EXPECT_EQ(strides[2], 8);
  EXPECT_GT(std::abs(strides[3]), 1 << 16);
  EXPECT_EQ(strides[4], -16);
  EXPECT_EQ(strides[9], 0);
}

TEST_F(Rules, ARaggedEdgeDoesNotShowInTheFigures) {
  speed_of_light(20, 70);
  add("LDG.E R2, [R2.64]",
      {.executions = 100, .thread_executions = 3200, .sectors = 1597, .excess_sectors = 1198});
  EXPECT_EQ(diagnose_kernel(kernel_, source_).findings.at(0).finding.detail,
            "16 sectors a request where 4 would do.");
}

TEST_F(Rules, OnlyIntegerArithmeticThatCanGoIsAFault) {
  speed_of_light(85, 20);
  add("IMAD R2, R3, R4, RZ", {.executions = 900, .thread_executions = 28800});
  add("FADD R2, R3, R4", {.executions = 100, .thread_executions = 3200});
  EXPECT_EQ(found(), "");
  add("I2F.U32.RP R2, R3", {.executions = 20, .thread_executions = 640});
  add("IMAD.HI.U32 R2, R3, R4, RZ", {.executions = 40, .thread_executions = 1280});
  EXPECT_EQ(found(), "integer-bound");
}

TEST_F(Rules, EachMakerIsAdvisedInItsOwnTerms) {
  speed_of_light(20, 70);
  add("LDG.E R2, [R2.64]",
      {.executions = 100, .thread_executions = 3200, .sectors = 3200, .excess_sectors = 2800});
  const auto advice = [&](const char* name, const char* file) {
    kernel_.name = kernel_.mangled_name = name;
    source_.instructions[0].location = {file, 1};
    return diagnose_kernel(kernel_, source_).findings.at(0).finding.advice;
  };
  for (const auto& [name, file, words] :
       {std::tuple("scale", "scale.cu", "neighbouring threads"),
        {"_ZN8__main__5scaleB2v1", "numba_user.py", "neighbouring threads"},
        {"scale", "scale.py", "block size"},
        {"triton_poi_fused_mul_0", "c5x.py", "torch.compile"},
        {"loop_multiply_fusion", "", "XLA"},
        {"cupy_multiply__float32_float32_float32", "", "cupy.ascontiguousarray"},
        {"at::native::elementwise_kernel<128>", "", "library"}}) {
    EXPECT_NE(advice(name, file).find(words), std::string::npos) << name;
  }
}

TEST(Makers, NoneButCudaIsToldToEditThreadsOrSharedMemory) {
  for (const KernelExplanation& rule : kernel_explanations()) {
    for (const Maker maker :
         {Maker::kTriton, Maker::kInductor, Maker::kXla, Maker::kCupy, Maker::kLibrary}) {
      const std::string advice = advice_for(maker, rule.term);
      EXPECT_FALSE(advice.empty()) << rule.term;
      EXPECT_FALSE(has_word(advice, "pad shared swizzle registers threads")) << advice;
    }
  }
}

TEST_F(Rules, OccupancyAdviceNamesTheAmountToUse) {
  speed_of_light(20, 20);
  kernel_.registers = 168;
  EXPECT_EQ(found(), "low-occupancy");
  EXPECT_TRUE(diagnose_kernel(kernel_, source_)
                  .findings.at(0)
                  .finding.advice.starts_with("Use at most 64 registers a thread, not 168"));
}

TEST_F(Rules, AFixThatChangesResultsHidesNoOther) {
  speed_of_light(35, 10);
  kernel_.name = "my_gemm";
  kernel_.registers = 168;
  busy("sm__pipe_fma_cycles_active", 35);
  EXPECT_EQ(found(), "tensor-cores-unusedlow-occupancy");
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
