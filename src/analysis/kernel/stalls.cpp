#include "analysis/kernel/stalls.hpp"

#include <algorithm>

#include "analysis/kernel/explanations.hpp"
#include "report/kernels/derived_metrics.hpp"

namespace warpglass {
namespace {

std::vector<StallShare> shares_named(const MeasuredKernel& kernel, std::string_view prefix,
                                     std::string_view suffix) {
  std::vector<StallShare> stalls;
  double total = 0;
  for (const auto& [name, metric] : kernel.metrics) {
    // Some chips also count the part of a stall that one pipe causes.
    const bool is_part = name.ends_with("_not_issued") || name.find("_pipe_mio") != name.npos ||
                         name.find("_pipe_l1tex") != name.npos;
    if (name.starts_with(prefix) && name.ends_with(suffix) && !is_part && metric.value > 0) {
      const std::string reason =
          name.substr(prefix.size(), name.size() - prefix.size() - suffix.size());
      const auto known = explain_kernel_term(reason);
      stalls.push_back({known ? known->term : reason, known ? known->title : reason,
                        known ? known->group : "other", *metric.value});
      total += *metric.value;
    }
  }
  for (StallShare& stall : stalls) {
    stall.share /= total;
  }
  std::ranges::stable_sort(stalls, std::greater(), &StallShare::share);
  return stalls;
}

}  // namespace

std::vector<StallShare> stall_shares(const MeasuredKernel& kernel) {
  // A few counters chosen by name are not the whole.
  const bool has_counters =
      kernel.value("smsp__average_warps_issue_stalled_selected_per_issue_active.ratio").has_value();
  return has_counters
             ? shares_named(kernel, "smsp__average_warps_issue_stalled_", "_per_issue_active.ratio")
             : shares_named(kernel, kStallSamples, "");
}

}  // namespace warpglass
