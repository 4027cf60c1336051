#include "analysis/kernel/rules/rule_input.hpp"

#include <algorithm>
#include <cmath>

#include "base/projections.hpp"
#include "report/kernels/sass.hpp"

namespace warpglass {

double KernelRuleInput::busy(std::string_view counter) const {
  return kernel.value(std::string(counter) + ".avg.pct_of_peak_sustained_elapsed").value_or(0) /
         100;
}

// The count and the time may come from different launches, and so pass the peak.
double KernelRuleInput::hottest_atomics() const {
  return std::min(
      1.0, number("lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed") / 100);
}

bool KernelRuleInput::is_tensor_pipeline() const {
  constexpr double kRealUse = 0.1;
  return busy("sm__pipe_tensor_cycles_active") >= kRealUse || has_bulk_copies();
}

bool KernelRuleInput::has_bulk_copies() const { return total(executions_of("UTMALDG UBLKCP")) > 0; }

PeakRates KernelRuleInput::relative_rates() const {
  return peak_rates({kernel.device_name, kernel.compute_major, kernel.compute_minor, 1, 1});
}

double KernelRuleInput::filled_slots() const {
  return std::min(1.0, number("launch__waves_per_multiprocessor")) * number("launch__occupancy") /
         100;
}

double KernelRuleInput::stalled(std::string_view reason_or_group) const {
  double share = 0;
  for (const StallShare& stall : stalls) {
    share += stall.reason == reason_or_group || stall.group == reason_or_group ? stall.share : 0;
  }
  return share;
}

double KernelRuleInput::computing() const {
  return stalls.empty() ? 0 : 1 - stalled("memory") - stalled("barrier");
}

int64_t KernelRuleInput::total(const Weight& weight) const {
  return sum_of(source.instructions, weight);
}

double KernelRuleInput::share_of(const Weight& executions) const {
  return static_cast<double>(total(executions)) / std::max<int64_t>(1, source.total.executions);
}

const Instruction* KernelRuleInput::heaviest(const Weight& weight) const {
  const auto weight_at = [&](size_t index) { return weight(source.instructions[index]); };
  const Instruction* culprit = nullptr;
  int64_t most = 0;
  for (const SourceLine& line : source.lines) {
    if (const int64_t sum = sum_of(line.instructions, weight_at); sum > most) {
      most = sum;
      culprit = &source.instructions[*std::ranges::max_element(line.instructions, {}, weight_at)];
    }
  }
  return culprit;
}

KernelRuleInput::Weight executions_of(std::string_view mnemonics) {
  return [mnemonics](const Instruction& instruction) {
    return is_one_of(instruction, mnemonics) ? instruction.counters.executions : 0;
  };
}

KernelRuleInput::Weight bytes_of(std::string_view mnemonics) {
  return [mnemonics](const Instruction& each) {
    return is_one_of(each, mnemonics)
               ? each.counters.predicated_on_thread_executions * access_bytes(each)
               : 0;
  };
}

double speedup_from(double share, double remaining, double other_busy) {
  // Well-tuned kernels reach about this much of a unit's peak.
  constexpr double kAttainable = 0.9;
  constexpr double kLeastTime = 0.0001;
  const double time = 1 - std::min(share, 1.0) * (1 - remaining);
  return 1 / std::min(1.0, std::max({time, other_busy / kAttainable, kLeastTime}));
}

bool has_short_threads(const KernelRuleInput& input) {
  constexpr double kMostLoads = 2;
  constexpr double kMostBytes = 16;
  const double threads = input.number("launch__thread_count");
  return input.source.total.executions > 0 &&
         (input.total(executions_of(kGlobalLoads)) <= kMostLoads * threads / kWarpThreads ||
          input.total(bytes_of(kGlobalLoads)) <= kMostBytes * threads);
}

double busy_with_long_threads(const KernelRuleInput& input) {
  // A warp reads its indices and arguments, tests its bounds and exits.
  constexpr double kInstructionsToStart = 16;
  constexpr double kInstructionsARound = 12;  // Of a block's sum, with its barrier or shuffle.
  const double warps = static_cast<double>(input.kernel.blocks()) *
                       std::ceil(static_cast<double>(input.kernel.block_threads()) / kWarpThreads);
  const double dropped =
      kInstructionsToStart * warps + kInstructionsARound * input.total(executions_of("BAR SHFL"));
  const auto all = static_cast<double>(input.source.total.executions);
  return all > 0 ? input.issue_busy() * std::max(0.0, 1 - dropped / all) : input.busiest();
}

RuleResult with_room(double other_busy, RuleResult result) {
  result.most_speedup = speedup_from(1, 0, other_busy);
  return result;
}

// It still has to issue its arithmetic on reals, of which comparisons and conversions are no FLOPs.
double speedup_near_floor(const KernelRuleInput& input, double efficiency, double floor_left) {
  const double arithmetic = input.share_of([](const Instruction& each) {
    const bool is_real = each.opcode.find_first_of("FDH") == 0 || is_one_of(each, "MUFU");
    return is_real ? each.counters.executions : 0;
  });
  const double took_ns = *input.kernel.duration_ns;
  const double least_ns =
      std::max(input.floor->usual_ns, arithmetic * input.issue_busy() * took_ns);
  return took_ns / (kKernelStartNs + floor_left * least_ns / efficiency);
}

}  // namespace warpglass
