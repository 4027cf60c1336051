// The rules about arithmetic that is more exact, and so slower, than a program may need.
#include <algorithm>

#include "analysis/kernel/rules/rule_input.hpp"
#include "base/error.hpp"
#include "report/kernels/sass.hpp"

namespace warpglass {
namespace {

constexpr std::string_view kSpecialFunctions = "MUFU F2F I2F F2I FCHK FRND";

// A function of CUDA's math library, which is always inlined.
struct ExactFunction {
  const char* name;
  const char* fast;
  std::string_view sign;  // In one of its instructions, and in no other function's.
  int saved_instructions;
  int more_special;  // What the fast one adds to the pipe for special functions.
};

constexpr ExactFunction kExactFunctions[] = {
    {"powf", "__powf", "0.00321816536", 73, -1},
    // The two share the reduction of one angle, and each has its own polynomial.
    {"sinf and cosf", "__sinf and __cosf", "0.63661974668", 9, -1},
    {"sinf and cosf", "__sinf and __cosf", "0.04166672751", 15, 1},
    {"logf", "__logf", "0.14084610342", 23, 1},
    {"log2f", "__log2f", "0.17168870568", 25, 1},
    {"tanhf", "__tanhf", "0.13315297663", 15, -1},
    {"expf", "__expf", "FFMA.RM", 5, 0},
    {"division", "__fdividef", "FCHK", 8, -1},
    {"division", "__fdividef", "0x1ffffff,", 8, 0},
    {"sqrtf", "rsqrtf", "0x727fffff", 8, 0},
};

// Null unless the instruction has a function's sign.
const ExactFunction* function_of(const Instruction& instruction) {
  const auto* function = std::ranges::find_if(kExactFunctions, [&](const ExactFunction& each) {
    return instruction.sass.find(each.sign) != std::string::npos;
  });
  return function != std::end(kExactFunctions) ? function : nullptr;
}

KernelRuleInput::Weight calls_of(int ExactFunction::* each_call) {
  return [each_call](const Instruction& instruction) {
    const ExactFunction* function = function_of(instruction);
    return function != nullptr ? function->*each_call * instruction.counters.executions : 0;
  };
}

int64_t conversions_of_doubles(const Instruction& each) {
  return is_one_of(each, "F2F") && each.opcode.find("F64") != std::string::npos
             ? each.counters.executions
             : 0;
}

int64_t accesses_of_doubles(const Instruction& each) {
  return access_bytes(each) == sizeof(double) ? executions_of("LDG STG")(each) : 0;
}

// Division and roots start from a special function, and the others round by adding 1.5 * 2^52.
int64_t functions_of_doubles(const Instruction& each) {
  return each.opcode.ends_with("64H") || each.sass.find("6.7553994410557") != std::string::npos
             ? each.counters.executions
             : 0;
}

// How busy the pipe for special functions is with these instructions.
double special_busy(const KernelRuleInput& input, const KernelRuleInput::Weight& executions) {
  return input.busy("sm__inst_executed_pipe_xu") * input.total(executions) /
         std::max<double>(1, input.total(executions_of(kSpecialFunctions)));
}

}  // namespace

std::optional<RuleResult> fp64_bound(const KernelRuleInput& input) {
  // With fewer, it is other instructions that fill the slots for issuing.
  constexpr double kManyDoubles = 0.2;
  // In floats, a division, root or exponential takes about this share of the instructions.
  constexpr double kFunctionsLeft = 0.5;
  const KernelRuleInput::Weight doubles = executions_of("DFMA DADD DMUL");
  const double converting = input.share_of(conversions_of_doubles);
  const double pipe = input.busy("sm__pipe_fp64_cycles_active");
  const double issuing =
      input.share_of(doubles) + converting >= kManyDoubles ? input.issue_busy() : 0;
  const double busy = std::max({pipe, special_busy(input, conversions_of_doubles), issuing});
  // Doubles that come from floats are mostly a slip, and worth mending for less.
  const bool are_floats = converting > 0 && input.total(accesses_of_doubles) == 0;
  const double computing = input.share_of(doubles) >= kManyDoubles ? input.computing() : 0;
  const bool waits_for_doubles = 100 * computing >= kHighUsePercent;
  const double least_percent = kHighUsePercent / (are_floats || waits_for_doubles ? 2 : 1);
  if (100 * busy < least_percent || busy < input.dram_busy() || input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  const double share = std::max(share_held_by(busy), waits_for_doubles ? computing : 0);
  const PeakRates rates = input.relative_rates();
  const double pipe_left = rates.float32 > 0 ? pipe * rates.float64 / rates.float32 : pipe;
  const double issue_left = (1 - converting) * input.issue_busy() *
                            (input.total(functions_of_doubles) > 0 ? kFunctionsLeft : 1);
  const double memory_left = input.memory_busy() / (are_floats ? 1 : 2);
  RuleResult result{speedup_from(share, pipe_left / busy, std::max(memory_left, issue_left)),
                    text("The FP64 pipe is {:.0f}% busy", 100 * pipe),
                    {{"pipe", 100 * pipe, "%"}},
                    input.heaviest(doubles)};
  if (are_floats) {
    result.detail += ", with values that are floats in memory";
    result.advice = "Write its constants as floats, such as 0.5f for 0.5, and call sqrtf for sqrt.";
    result.explains = "special-function-bound";
  }
  return result;
}

std::optional<RuleResult> exact_math(const KernelRuleInput& input) {
  constexpr double kLeastShare = 0.2;
  // The counts in the table are typical ones, and the fast functions take instructions too.
  constexpr double kMostShare = 0.9;
  const KernelRuleInput::Weight saved = calls_of(&ExactFunction::saved_instructions);
  const double share = std::min(kMostShare, input.share_of(saved));
  if (input.maker != Maker::kCuda || share < kLeastShare || input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  const Instruction& most = *std::ranges::max_element(input.source.instructions, {}, saved);
  const ExactFunction& function = *function_of(most);
  const double special = input.busy("sm__inst_executed_pipe_xu") +
                         special_busy(input, calls_of(&ExactFunction::more_special));
  return RuleResult{
      speedup_from(share_held_by(std::max(input.issue_busy(), input.computing())), 1 - share,
                   std::max(input.memory_busy(), special)),
      text("About {:.0f}% of the instructions make results exact, most of all those of {}",
           100 * share, function.name),
      {{"exact_math_instructions", 100 * share, "%"}},
      &most,
      text("Use {} there, or compile with --use_fast_math.", function.fast)};
}

std::optional<RuleResult> special_function_bound(const KernelRuleInput& input) {
  const double busy = input.busy("sm__inst_executed_pipe_xu");
  if (100 * busy < kHighUsePercent || input.is_tensor_pipeline()) {
    return std::nullopt;
  }
  // A short polynomial takes as long to issue as the function does in its pipe. So the best split
  // leaves the two equally busy.
  return RuleResult{speedup_from(1, (busy + input.issue_busy()) / 2 / busy, input.memory_busy()),
                    text("The special function pipe is {:.0f}% busy", 100 * busy),
                    {{"pipe", 100 * busy, "%"}},
                    input.heaviest(executions_of(kSpecialFunctions))};
}

}  // namespace warpglass
