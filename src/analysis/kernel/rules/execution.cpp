// The rules about what a kernel's warps execute.
#include <algorithm>

#include "analysis/floors/rates.hpp"
#include "analysis/kernel/rules/rule_input.hpp"
#include "base/error.hpp"
#include "base/name_words.hpp"
#include "report/kernels/sass.hpp"

namespace warpglass {
namespace {

double share_of_instructions(const KernelRuleInput& input, std::string_view mnemonics) {
  return input.share_of(executions_of(mnemonics));
}

// There is no instruction that divides integers. It takes a reciprocal, and then for each quotient
// the upper half of a product and its corrections.
constexpr int64_t kReciprocalInstructions = 9;
constexpr int64_t kQuotientInstructions = 10;

bool is_reciprocal(const Instruction& instruction) {
  return is_one_of(instruction, "I2F") && instruction.opcode.ends_with(".RP");
}

// How many instructions would go with this one, were divisors constants and indices 32 bits wide.
int64_t needless_integers(const Instruction& instruction, bool divides) {
  const std::string& opcode = instruction.opcode;
  const bool is_upper_half = opcode.ends_with(".X") || opcode.ends_with(".EX");
  const int64_t each = is_reciprocal(instruction)                 ? kReciprocalInstructions
                       : divides && opcode.starts_with("IMAD.HI") ? kQuotientInstructions
                       : is_upper_half                            ? 1
                                                                  : 0;
  return each * instruction.counters.executions;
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

// Only a few threads of each warp have an element to load, as where a warp takes a short row.
// With full loads, the same waits would serve more data.
std::optional<RuleResult> idle_loads(const KernelRuleInput& input) {
  constexpr double kFewThreads = 12;
  const KernelRuleInput::Weight loads = executions_of(kGlobalLoads);
  const auto loading = [&](const Instruction& each) {
    return loads(each) > 0 ? each.counters.predicated_on_thread_executions : 0;
  };
  const double threads = input.total(loading) / std::max<double>(1, input.total(loads));
  if (threads == 0 || threads > kFewThreads || has_short_threads(input) ||
      !input.is_latency_bound() || input.stalled("memory") < kLeadingStall) {
    return std::nullopt;
  }
  return RuleResult{
      speedup_from(1 - input.stalled("barrier"), threads / kWarpThreads,
                   std::max(input.dram_busy(), input.busy("lts__throughput"))),
      text("{:.1f} of 32 threads take part in an average load", threads),
      {{"threads_per_load", threads, "thread"}},
      input.heaviest([&](const Instruction& each) { return 32 * loads(each) - loading(each); }),
      "Give each warp several rows or items at once, so that all its threads have an element."};
}

std::optional<RuleResult> idle_threads(const KernelRuleInput& input) {
  const CodeCounters& counts = input.source.total;
  const double threads = counts.executions > 0
                             ? static_cast<double>(counts.thread_executions) / counts.executions
                             : input.number("smsp__thread_inst_executed_per_inst_executed.ratio");
  constexpr double kFewThreads = 20;
  if (threads == 0 || threads > kFewThreads) {
    return std::nullopt;
  }
  const auto idle_lanes = [](const Instruction& instruction) {
    return 32 * instruction.counters.executions - instruction.counters.thread_executions;
  };
  // Where a few threads walk long lists alone, the others would also share their waits for memory.
  constexpr double kLoneThreads = 8;
  const double left = threads / kWarpThreads;
  const double waiting = threads <= kLoneThreads ? input.stalled("memory") : 0;
  const double share = share_held_by(input.sm_busy());
  const double speedup =
      std::max(speedup_from(share, left, input.dram_busy()),
               speedup_from(share + waiting, left,
                            std::max(input.dram_busy(), input.busy("lts__throughput"))));
  const int64_t block = input.kernel.block_threads();
  return RuleResult{
      speedup,
      text("{:.1f} of 32 threads are active in an average instruction", threads),
      {{"threads_per_instruction", threads, "thread"}},
      input.heaviest(idle_lanes),
      block <= kFewThreads ? text("Give each block 128 threads or more, not {}.", block) : ""};
}

}  // namespace

std::optional<RuleResult> divergence(const KernelRuleInput& input) {
  if (input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  return std::ranges::max(idle_threads(input), idle_loads(input), {},
                          [](const auto& result) { return result ? result->speedup : 0; });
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
  if (100 * input.sm_busy() < kHighUsePercent || share < kMostInstructions ||
      input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  const bool divides = input.total([](const Instruction& each) {
    return is_reciprocal(each) ? each.counters.executions : 0;
  }) > 0;
  const auto needless = [&](const Instruction& each) { return needless_integers(each, divides); };
  // Some always stay, to make the addresses.
  constexpr double kMostNeedless = 0.8;
  const double removed = std::min(kMostNeedless * share, input.share_of(needless));
  return with_room(
      input.dram_busy(),
      {speedup_from(1, 1 - removed, input.memory_busy()),
       text("{:.0f}% of the instructions are integer arithmetic, and {:.0f}% {}", 100 * share,
            100 * removed, divides ? "divide or handle 64 bits" : "handle 64 bits"),
       {{"integer_instructions", 100 * share, "%"}, {"sm", 100 * input.sm_busy(), "%"}},
       input.heaviest(needless)});
}

std::optional<RuleResult> tensor_cores_unused(const KernelRuleInput& input) {
  constexpr double kBusyWithProducts = 0.3;
  constexpr double kNoUse = 0.005;
  const double fma = input.busy("sm__pipe_fma_cycles_active");
  if (fma < kBusyWithProducts || input.busy("sm__pipe_tensor_cycles_active") > kNoUse ||
      !looks_like_matrix_product(input)) {
    return std::nullopt;
  }
  const PeakRates rates = input.relative_rates();
  const double remaining = fma / tensor_gain(rates) / (kAttainedComputeShare * kLibraryEfficiency);
  return RuleResult{
      .speedup = speedup_from(1, remaining, input.dram_busy()),
      .detail = text("The FMA pipe is {:.0f}% busy and the tensor cores are idle", 100 * fma),
      .evidence = {{"fma_pipe", 100 * fma, "%"}, {"tensor_pipe", 0.0, "%"}},
      .culprit = input.heaviest(executions_of("FFMA HFMA2")),
      .gpu_advice = rates.tensor_tf32 > 0 ? "" : kNoTf32Advice};
}

}  // namespace warpglass
