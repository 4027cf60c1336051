// A Triton matmul whose sizes keep the compiler from loading several values at once.
#include <algorithm>

#include "analysis/kernel/rules/rule_input.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "report/kernels/sass.hpp"

namespace warpglass {

// Triton widens and pipelines a load only if it knows its rows to be aligned, which it takes from
// arguments that are multiples of 16. In CUDA, narrow loads are the author's own choice.
std::optional<RuleResult> odd_size(const KernelRuleInput& input) {
  // Of its floor, what a plain Triton matmul with aligned rows reaches.
  constexpr double kAlignedEfficiency = 0.7;
  constexpr double kMuchOfTheBytes = 0.4;
  const auto& code = input.source.instructions;
  const auto product = std::ranges::find_if(code, [](const Instruction& each) {
    return mnemonic_of(each).ends_with("MMA") && each.counters.executions > 0;
  });
  if (input.maker != Maker::kTriton || product == code.end() || input.has_bulk_copies() ||
      input.floor->compute_ns <= input.floor->memory_ns) {
    return std::nullopt;
  }
  const int value_bytes = tensor_product(*product).counter.starts_with("tf32") ? 4 : 2;
  const auto loaded = [](const Instruction& each) {
    return is_one_of(each, "LDG LD LDGSTS") ? each.counters.executions * access_bytes(each) : 0;
  };
  const auto loaded_singly = [&](const Instruction& each) {
    return loaded(each) > 0 && access_bytes(each) == value_bytes ? loaded(each) : 0;
  };
  const double single = input.total(loaded_singly);
  const double all = input.total(loaded);
  if (single == 0 || single < kMuchOfTheBytes * all) {
    return std::nullopt;
  }
  return RuleResult{
      .speedup =
          *input.kernel.duration_ns / (kKernelStartNs + input.floor->ns / kAlignedEfficiency),
      .detail = text("It loads {} of its operands one value at a time, as Triton does where a size "
                     "or a stride is no multiple of 16",
                     format_share(single, all)),
      .evidence = {{"bytes_per_load", static_cast<double>(value_bytes), "byte"}},
      .culprit = input.heaviest(loaded_singly),
      .triton_advice =
          "Pad the operands' and the result's rows to a multiple of 64 values, once, "
          "and pass the padded sizes and strides."};
}

}  // namespace warpglass
