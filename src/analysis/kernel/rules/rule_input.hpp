// What the kernel rules read, and how they estimate a gain. A rule is one function that returns a
// RuleResult; rules.cpp lists them and words the findings.
#pragma once

#include <functional>

#include "analysis/kernel/launch_floor.hpp"
#include "analysis/kernel/makers.hpp"
#include "analysis/kernel/stalls.hpp"
#include "analysis/kernel/verdict.hpp"
#include "nvidia/peak_rates.hpp"
#include "report/kernels/source.hpp"

namespace warpglass {

constexpr double kWarpThreads = 32;
constexpr double kSectorBytes = 32;
// A grid with a block for this share of the SMs fills the GPU well enough.
constexpr double kMostSms = 0.8;
// A stall that takes this much of the warps' time is what they are waiting for.
constexpr double kLeadingStall = 0.4;
// Of its floor, what a kernel with no faults usually reaches once it has started.
constexpr double kStreamEfficiency = 0.96;

// An access, its address of 64 bits, and the count, test and branch of its loop.
constexpr double kInstructionsAnAccess = 8;

constexpr std::string_view kGlobalLoads = "LDG LD LDGSTS";

constexpr const char* kDramReadBytes = "first(dram__bytes_read.sum, dram__bytes_op_read.sum)";

struct RuleResult {
  double speedup = 1;
  std::string detail;  // The evidence as a sentence, with no full stop.
  std::vector<Evidence> evidence;
  const Instruction* culprit = nullptr;
  // Where the rule knows the values to change. Otherwise the usual advice for the maker stands.
  std::string advice;
  std::string triton_advice;
  double floor_left = 1;        // Less where the fix also drops arithmetic that is done twice.
  std::string_view explains;    // Further rules that this case silences; see rules.cpp.
  std::string_view gpu_advice;  // Where the GPU rules out the usual fix, whatever the maker.
  // Where the fix also cuts waits that no counter charges to its fault: the speed-up at which a
  // unit that it does not relieve would stop that. See rules.cpp.
  double most_speedup = 1;
};

// Shares run from 0 to 1. What was not measured counts as 0, so that it raises no suspicion.
struct KernelRuleInput {
  const MeasuredKernel& kernel;
  const KernelSource& source;
  const Verdict& verdict;
  std::vector<StallShare> stalls;
  std::optional<LaunchFloor> floor;
  Maker maker = Maker::kCuda;

  double number(std::string_view formula) const { return kernel.compute(formula).value_or(0); }
  // A counter's share of its peak, over the kernel's duration.
  double busy(std::string_view counter) const;
  double sm_busy() const { return verdict.sm_percent.value_or(0) / 100; }
  double memory_busy() const { return verdict.memory_percent.value_or(0) / 100; }
  double dram_busy() const { return busy("gpu__dram_throughput"); }
  double issue_busy() const { return busy("sm__issue_active"); }
  double busiest() const { return std::max(sm_busy(), memory_busy()); }
  // Of the L2 slice that spends most time on them.
  double hottest_atomics() const;
  bool is_latency_bound() const { return verdict.bound == "latency"; }

  bool is_estimated() const { return kernel.is_estimated() || source.has_estimated_counts; }

  // Such kernels wait at barriers, run few warps and poll from single threads on purpose.
  bool is_tensor_pipeline() const;
  bool has_bulk_copies() const;
  // Only their ratios mean something.
  PeakRates relative_rates() const;
  bool leaves_sms_idle() const { return kernel.blocks() < kMostSms * kernel.sm_count; }
  // The share of the GPU's warp slots that the grid fills. 0 if that is not known.
  double filled_slots() const;

  // Of one stall reason, or of a whole group.
  double stalled(std::string_view reason_or_group) const;
  // With few warps, each waits for its last result, so the time follows the count of instructions
  // however little the units are used. 0 where the stalls are not known.
  double computing() const;

  using Weight = std::function<int64_t(const Instruction&)>;
  int64_t total(const Weight& weight) const;
  double share_of(const Weight& executions) const;  // Of all instructions that ran.
  // The heaviest instruction of the heaviest line. Null where nothing has weight.
  const Instruction* heaviest(const Weight& weight) const;
};

using Rule = std::optional<RuleResult> (*)(const KernelRuleInput&);

// Executions of the instructions with one of these mnemonics.
KernelRuleInput::Weight executions_of(std::string_view mnemonics);

// The bytes that the threads of an instruction ask for, if it is one of `mnemonics`.
KernelRuleInput::Weight bytes_of(std::string_view mnemonics);

// The speed-up once `share` of the time shrinks to `remaining` of itself. `other_busy` is the
// busiest unit that the fix does not relieve, which then becomes the limit.
double speedup_from(double share, double remaining, double other_busy);

// For a kernel that comes to reach `efficiency` of its floor, which it must have. `floor_left` is
// as in RuleResult.
double speedup_near_floor(const KernelRuleInput& input, double efficiency, double floor_left = 1);

// Whether each thread loads only a value or two, or 16 bytes.
bool has_short_threads(const KernelRuleInput& input);
// The share of the time that it takes to issue what stays once each thread has many elements.
double busy_with_long_threads(const KernelRuleInput& input);

// Sets RuleResult::most_speedup, from `other_busy` as above.
RuleResult with_room(double other_busy, RuleResult result);

// The share of the time that a unit answers for. One that limits the kernel answers for all of it,
// since everything else runs beside it.
inline double share_held_by(double busy) { return 100 * busy >= kHighUsePercent ? 1 : busy; }

// These need a floor.
std::optional<RuleResult> small_tiles(const KernelRuleInput& input);
std::optional<RuleResult> odd_size(const KernelRuleInput& input);
std::optional<RuleResult> thread_per_row(const KernelRuleInput& input);
std::optional<RuleResult> repeated_passes(const KernelRuleInput& input);
std::optional<RuleResult> tiny_blocks(const KernelRuleInput& input);

std::optional<RuleResult> bank_conflicts(const KernelRuleInput& input);
std::optional<RuleResult> uncoalesced_access(const KernelRuleInput& input);
std::optional<RuleResult> misaligned_access(const KernelRuleInput& input);
std::optional<RuleResult> narrow_access(const KernelRuleInput& input);
std::optional<RuleResult> local_memory(const KernelRuleInput& input);
std::optional<RuleResult> dependent_loads(const KernelRuleInput& input);
std::optional<RuleResult> poor_locality(const KernelRuleInput& input);
std::optional<RuleResult> atomic_contention(const KernelRuleInput& input);

std::optional<RuleResult> divergence(const KernelRuleInput& input);
std::optional<RuleResult> barrier_imbalance(const KernelRuleInput& input);
std::optional<RuleResult> integer_bound(const KernelRuleInput& input);
std::optional<RuleResult> fp64_bound(const KernelRuleInput& input);
std::optional<RuleResult> exact_math(const KernelRuleInput& input);
std::optional<RuleResult> special_function_bound(const KernelRuleInput& input);
std::optional<RuleResult> tensor_cores_unused(const KernelRuleInput& input);

std::optional<RuleResult> small_grid(const KernelRuleInput& input);
std::optional<RuleResult> tail_wave(const KernelRuleInput& input);
std::optional<RuleResult> low_occupancy(const KernelRuleInput& input);

}  // namespace warpglass
