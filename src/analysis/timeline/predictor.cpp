#include "analysis/timeline/predictor.hpp"

#include <algorithm>

#include "analysis/timeline/profiler_cost.hpp"

namespace warpglass {

Predictor::Predictor(const Model& model, Analysis& analysis)
    : model_(model), replayer_(model.timeline, model.graph), unprofiled_(model.graph.measured) {
  analysis.replayed_ns = replayer_.replay(unprofiled_);
  remove_profiler_cost(model, unprofiled_);
  analysis.unprofiled_ns = replayer_.replay(unprofiled_);
  analysis.steady_unprofiled_ns = std::min(analysis.unprofiled_ns, steady_length());
}

int64_t Predictor::predict(std::span<const Fix> fixes) {
  changed_ = unprofiled_;
  for (const Fix& fix : fixes) {
    fix(changed_);
  }
  for (const Index call : model_.final_waits) {
    changed_.calls[call].skips_waits = false;
  }
  return replayer_.replay(changed_);
}

bool Predictor::surely_saves(const Fix& fix, double saving_ns, double least_ns, double steady_ns) {
  if (std::ranges::none_of(model_.timeline.processes, &HostProcess::is_framework) ||
      saving_ns >= least_ns + doubtful_share(model_.timeline) * steady_ns) {
    return true;
  }
  const Fix fixes[] = {[this](Costs& costs) { remove_doubtful_cost(model_, costs); }, fix};
  const int64_t before_ns = predict({fixes, 1});
  return static_cast<double>(before_ns - predict(fixes)) >= least_ns;
}

// The steady state as the last replay had it, going by how far the operations near its ends moved.
int64_t Predictor::steady_length() const {
  const std::vector<Op>& ops = model_.timeline.ops;
  const auto replayed = [&](int64_t time_ns) {
    const auto op = std::ranges::lower_bound(ops, time_ns, {},
                                             [](const Op& each) { return each.time.start_ns; });
    const Index near = std::min(static_cast<Index>(op - ops.begin()), count_of(ops) - 1);
    return near == kNone ? time_ns : time_ns + replayer_.op_end_ns(near) - ops[near].time.end_ns;
  };
  int64_t length_ns = 0;
  for (const Interval& part : model_.steady.intervals()) {
    length_ns += std::max<int64_t>(0, replayed(part.end_ns) - replayed(part.start_ns));
  }
  return length_ns;
}

}  // namespace warpglass
