#include "analysis/predict/retiming.hpp"

#include "analysis/predict/fixes.hpp"
#include "base/projections.hpp"

namespace warpglass {

void Retiming::add(std::span<const Index> ops, const Estimate& after, size_t launches) {
  const auto length = [&](Index op) {
    return static_cast<double>(model_.timeline.ops[op].own_time().length());
  };
  const double all_ns = sum_of(ops, length);
  if (all_ns <= 0) {
    return;
  }
  for (size_t at = 0; at < ops.size(); ++at) {
    const double share = length(ops[at]) / all_ns;
    changes_->push_back({after.times(share), ops[at], at >= launches});
  }
  before_ns_ += all_ns;
  likely_ns_ += std::min(all_ns, after.likely_ns);
}

Fix Retiming::fix(double Estimate::* which) const {
  return [&model = model_, changes = changes_, which](Costs& costs) {
    for (const Change& change : *changes) {
      float& duration_ns = costs.ops[change.op].duration_ns;
      duration_ns = std::min(duration_ns, static_cast<float>(change.after.*which));
      // At worst, what replaces the launches costs the host as much as they did.
      if (change.is_merged && which != &Estimate::worst_ns) {
        merge_launch(model, change.op, costs);
      }
    }
  };
}

std::vector<Index> Retiming::ops() const { return vector_of(*changes_, &Change::op); }

}  // namespace warpglass
