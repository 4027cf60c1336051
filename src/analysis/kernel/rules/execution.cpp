// The rules about what a kernel's warps execute.
#include <algorithm>

#include "analysis/kernel/rules/rule_input.hpp"
#include "base/error.hpp"
#include "base/name_words.hpp"
#include "report/kernels/sass.hpp"

namespace warpglass {
namespace {

constexpr double kWarpThreads = 32;

double share_of_instructions(const KernelRuleInput& input, std::string_view mnemonics) {
  return static_cast<double>(input.total(executions_of(mnemonics))) /
         std::max<int64_t>(1, input.source.total.executions);
}

std::optional<RuleResult> busy_pipe(const KernelRuleInput& input, const char* counter,
                                    const char* pipe, double remaining,
                                    std::string_view mnemonics) {
  const double busy = input.busy(counter);
  if (100 * busy < kHighUsePercent || input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  return RuleResult{
      speedup_from(busy, remaining, std::max(input.memory_busy(), input.issue_busy())),
      text("The {} pipe is {:.0f}% busy", pipe, 100 * busy),
      {{"pipe", 100 * busy, "%"}},
      input.heaviest(executions_of(mnemonics))};
}

// Libraries say so in the name. Others show it: little but multiply-adds, fed from shared memory.
bool looks_like_matrix_product(const KernelRuleInput& input) {
  if (has_word(input.kernel.name, "*gemm *matmul* fprop dgrad wgrad")) {
    return true;
  }
  constexpr double kFewLoads = 0.02;
  const double loads = share_of_instructions(input, "LDS");
  return share_of_instructions(input, "FFMA HFMA2") >= 0.6 && loads >= kFewLoads &&
         share_of_instructions(input, "MUFU") < kFewLoads;
}

}  // namespace

std::optional<RuleResult> divergence(const KernelRuleInput& input) {
  const CodeCounters& counts = input.source.total;
  const double threads = counts.executions > 0
                             ? static_cast<double>(counts.thread_executions) / counts.executions
                             : input.number("smsp__thread_inst_executed_per_inst_executed.ratio");
  constexpr double kFewThreads = 20;
  if (threads == 0 || threads > kFewThreads || input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  const auto idle_lanes = [](const Instruction& instruction) {
    return 32 * instruction.counters.executions - instruction.counters.thread_executions;
  };
  return RuleResult{speedup_from(input.sm_busy(), threads / kWarpThreads, input.dram_busy()),
                    text("{:.1f} of 32 threads are active in an average instruction", threads),
                    {{"threads_per_instruction", threads, "thread"}},
                    input.heaviest(idle_lanes)};
}

std::optional<RuleResult> barrier_imbalance(const KernelRuleInput& input) {
  // Even in a balanced block, the first warps to arrive wait for the last.
  constexpr double kMostOfTheTime = 0.5;
  const double share = input.stalled("barrier");
  if (!input.is_latency_bound() || share < kMostOfTheTime || input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  // The samples fall on the instruction after the barrier.
  std::map<const Instruction*, int64_t> waits;
  const Instruction* barrier = nullptr;
  for (const Instruction& instruction : input.source.instructions) {
    waits[barrier] += instruction.counters.stalled_on("barrier");
    barrier = is_one_of(instruction, "BAR") ? &instruction : barrier;
  }
  return RuleResult{speedup_from(share, 0, input.busiest()),
                    text("Warps spend {:.0f}% of their time at a barrier", 100 * share),
                    {{"barrier_stalls", 100 * share, "%"}},
                    input.heaviest([&](const Instruction& each) { return waits[&each]; })};
}

std::optional<RuleResult> integer_bound(const KernelRuleInput& input) {
  constexpr std::string_view kInteger =
      "IADD IADD3 VIADD IMAD IMUL IABS IMNMX VIMNMX ISETP LEA LOP3 SHF SEL PRMT I2F F2I";
  constexpr double kMostInstructions = 0.6;
  const double share = share_of_instructions(input, kInteger);
  if (input.verdict.bound != "compute" || share < kMostInstructions || input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  return RuleResult{
      speedup_from(share * input.sm_busy(), 0.5, input.memory_busy()),
      text("{:.0f}% of the instructions are integer arithmetic", 100 * share),
      {{"integer_instructions", 100 * share, "%"}, {"sm", 100 * input.sm_busy(), "%"}},
      input.heaviest(executions_of(kInteger))};
}

std::optional<RuleResult> fp64_bound(const KernelRuleInput& input) {
  const MeasuredKernel& kernel = input.kernel;
  const bool has_fast_fp64 =
      kernel.compute_minor == 0 && kernel.compute_major >= 8 && kernel.compute_major <= 10;
  return busy_pipe(input, "sm__pipe_fp64_cycles_active", "FP64", has_fast_fp64 ? 0.5 : 1.0 / 32,
                   "DFMA DADD DMUL");
}

std::optional<RuleResult> special_function_bound(const KernelRuleInput& input) {
  return busy_pipe(input, "sm__inst_executed_pipe_xu", "special function", 0.5, "MUFU F2F I2F F2I");
}

std::optional<RuleResult> tensor_cores_unused(const KernelRuleInput& input) {
  constexpr double kBusyWithProducts = 0.3;
  constexpr double kNoUse = 0.005;
  constexpr double kTensorTime = 0.25;
  const double fma = input.busy("sm__pipe_fma_cycles_active");
  if (fma < kBusyWithProducts || input.busy("sm__pipe_tensor_cycles_active") > kNoUse ||
      !looks_like_matrix_product(input)) {
    return std::nullopt;
  }
  return RuleResult{speedup_from(1, kTensorTime, input.dram_busy()),
                    text("The FMA pipe is {:.0f}% busy and the tensor cores are idle", 100 * fma),
                    {{"fma_pipe", 100 * fma, "%"}, {"tensor_pipe", 0.0, "%"}},
                    input.heaviest(executions_of("FFMA HFMA2"))};
}

}  // namespace warpglass
