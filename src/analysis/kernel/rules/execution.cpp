// The rules about what a kernel's warps execute.
#include <algorithm>

#include "analysis/kernel/rules/rule_input.hpp"
#include "base/error.hpp"
#include "base/name_words.hpp"
#include "report/kernels/sass.hpp"

namespace warpglass {
namespace {

constexpr double kWarpThreads = 32;

double share_of_instructions(const KernelRuleInput& signs, std::string_view mnemonics) {
  return static_cast<double>(signs.total(executions_of(mnemonics))) /
         std::max<int64_t>(1, signs.source.total.executions);
}

std::optional<RuleResult> busy_pipe(const KernelRuleInput& signs, const char* counter,
                                    const char* pipe, double remaining,
                                    std::string_view mnemonics) {
  const double busy = signs.busy(counter);
  if (100 * busy < kHighUsePercent || signs.is_tensor_pipeline()) {
    return std::nullopt;
  }
  return RuleResult{
      speedup_from(busy, remaining, std::max(signs.memory_busy(), signs.issue_busy())),
      text("The {} pipe is {:.0f}% busy", pipe, 100 * busy),
      {{"pipe", 100 * busy, "%"}},
      signs.heaviest(executions_of(mnemonics))};
}

// Libraries say so in the name. Others show it: little but multiply-adds, fed from shared memory.
bool looks_like_matrix_product(const KernelRuleInput& signs) {
  if (has_word(signs.kernel.name, "*gemm *matmul* fprop dgrad wgrad")) {
    return true;
  }
  constexpr double kFewLoads = 0.02;
  const double loads = share_of_instructions(signs, "LDS");
  return share_of_instructions(signs, "FFMA HFMA2") >= 0.6 && loads >= kFewLoads &&
         share_of_instructions(signs, "MUFU") < kFewLoads;
}

}  // namespace

std::optional<RuleResult> divergence(const KernelRuleInput& signs) {
  const CodeCounters& counts = signs.source.total;
  const double threads = counts.executions > 0
                             ? static_cast<double>(counts.thread_executions) / counts.executions
                             : signs.number("smsp__thread_inst_executed_per_inst_executed.ratio");
  constexpr double kFewThreads = 20;
  if (threads == 0 || threads > kFewThreads || signs.is_tensor_pipeline()) {
    return std::nullopt;
  }
  const auto idle_lanes = [](const Instruction& instruction) {
    return 32 * instruction.counters.executions - instruction.counters.thread_executions;
  };
  return RuleResult{speedup_from(signs.sm_busy(), threads / kWarpThreads, signs.dram_busy()),
                    text("{:.1f} of 32 threads are active in an average instruction", threads),
                    {{"threads_per_instruction", threads, "thread"}},
                    signs.heaviest(idle_lanes)};
}

std::optional<RuleResult> barrier_imbalance(const KernelRuleInput& signs) {
  // Even in a balanced block, the first warps to arrive wait for the last.
  constexpr double kMostOfTheTime = 0.5;
  const double share = signs.stalled("barrier");
  if (!signs.is_latency_bound() || share < kMostOfTheTime || signs.is_tensor_pipeline()) {
    return std::nullopt;
  }
  // The samples fall on the instruction after the barrier.
  std::map<const Instruction*, int64_t> waits;
  const Instruction* barrier = nullptr;
  for (const Instruction& instruction : signs.source.instructions) {
    waits[barrier] += instruction.counters.stalled_on("barrier");
    barrier = is_one_of(instruction, "BAR") ? &instruction : barrier;
  }
  return RuleResult{speedup_from(share, 0, signs.busiest()),
                    text("Warps spend {:.0f}% of their time at a barrier", 100 * share),
                    {{"barrier_stalls", 100 * share, "%"}},
                    signs.heaviest([&](const Instruction& each) { return waits[&each]; })};
}

std::optional<RuleResult> integer_bound(const KernelRuleInput& signs) {
  constexpr std::string_view kInteger =
      "IADD IADD3 VIADD IMAD IMUL IABS IMNMX VIMNMX ISETP LEA LOP3 SHF SEL PRMT I2F F2I";
  constexpr double kMostInstructions = 0.6;
  const double share = share_of_instructions(signs, kInteger);
  if (signs.verdict.bound != "compute" || share < kMostInstructions || signs.is_tensor_pipeline()) {
    return std::nullopt;
  }
  return RuleResult{
      speedup_from(share * signs.sm_busy(), 0.5, signs.memory_busy()),
      text("{:.0f}% of the instructions are integer arithmetic", 100 * share),
      {{"integer_instructions", 100 * share, "%"}, {"sm", 100 * signs.sm_busy(), "%"}},
      signs.heaviest(executions_of(kInteger))};
}

std::optional<RuleResult> fp64_bound(const KernelRuleInput& signs) {
  const MeasuredKernel& kernel = signs.kernel;
  const bool has_fast_fp64 =
      kernel.compute_minor == 0 && kernel.compute_major >= 8 && kernel.compute_major <= 10;
  return busy_pipe(signs, "sm__pipe_fp64_cycles_active", "FP64", has_fast_fp64 ? 0.5 : 1.0 / 32,
                   "DFMA DADD DMUL");
}

std::optional<RuleResult> special_function_bound(const KernelRuleInput& signs) {
  return busy_pipe(signs, "sm__inst_executed_pipe_xu", "special function", 0.5, "MUFU F2F I2F F2I");
}

std::optional<RuleResult> tensor_cores_unused(const KernelRuleInput& signs) {
  constexpr double kBusyWithProducts = 0.3;
  constexpr double kNoUse = 0.005;
  constexpr double kTensorTime = 0.25;
  const double fma = signs.busy("sm__pipe_fma_cycles_active");
  if (fma < kBusyWithProducts || signs.busy("sm__pipe_tensor_cycles_active") > kNoUse ||
      !looks_like_matrix_product(signs)) {
    return std::nullopt;
  }
  return RuleResult{speedup_from(1, kTensorTime, signs.dram_busy()),
                    text("The FMA pipe is {:.0f}% busy and the tensor cores are idle", 100 * fma),
                    {{"fma_pipe", 100 * fma, "%"}, {"tensor_pipe", 0.0, "%"}},
                    signs.heaviest(executions_of("FFMA HFMA2"))};
}

}  // namespace warpglass
