// What the rules about the GPU's work share. They go by operators' shapes or by kernels' names, and
// compute what the work takes once it is done another way.
#pragma once

#include "analysis/floors/gpu_work.hpp"
#include "analysis/predict/retiming.hpp"
#include "analysis/rules/rules.hpp"
#include "base/name_words.hpp"

namespace warpglass {

// Where most of these operations' time comes from. A backward operator has its forward one's line.
Place place_of_work(const GpuWork& work, const Model& model, std::span<const Index> ops);

// XLA's own kernels for all but matmuls and convolutions.
inline bool is_xla_fusion(std::string_view kernel) {
  return kernel.find('(') == std::string_view::npos &&
         (kernel.starts_with("loop_") || kernel.starts_with("wrapped_") ||
          kernel.starts_with("input_"));
}

inline bool turns_layout(std::string_view kernel) {
  return has_word(kernel, "nchw_to_nhwc nhwc_to_nchw");
}

// The operations that one fix changes.
struct WorkChange {
  Retiming retiming;
  Place place;
  std::string share;  // Of the steady state, for a sentence.
};

class WorkRules {
 public:
  WorkRules(const RuleInput& input, const GpuWork& work, Proposals& proposals)
      : input(input), work(work), taken(work.timeline.ops.size()), proposals_(proposals) {}

  // Empty where it gains too little to be worth a simulation. Otherwise its operations are taken.
  std::optional<WorkChange> take(const Retiming& retiming);
  // The subject, the place and the evidence are filled in.
  Proposal& propose(const WorkChange& change, Finding finding, std::string assumes);

  // Likewise for operations whose work is unknown. Their fault is told if they take much time.
  std::optional<WorkChange> take_with_no_floor(std::span<const Index> ops);
  void propose_with_no_gain(const WorkChange& change, Finding finding, std::string assumes);

  const RuleInput& input;
  const GpuWork& work;
  // By operation: a rule has the fix for it, so later rules and those about kernels leave it alone.
  std::vector<bool> taken;

 private:
  WorkChange taking(const Retiming& retiming);
  RankedFinding placed(const WorkChange& change, Finding finding, std::string assumes) const;

  Proposals& proposals_;
};

// In the order in which they take operations: the fix that replaces the most comes first.
void propose_for_dispatch(WorkRules& rules);
void propose_for_attention(WorkRules& rules);
void propose_for_optimizer(WorkRules& rules);
void propose_for_chains(WorkRules& rules);
void propose_for_products(WorkRules& rules);
void propose_for_array_chains(const Report& report, WorkRules& rules);

// Also fills in the kernels' verdicts, and the caveats that come from counters.
void propose_for_kernels(const Report& report, const WorkRules& rules, Analysis& analysis,
                         Proposals& proposals);

}  // namespace warpglass
