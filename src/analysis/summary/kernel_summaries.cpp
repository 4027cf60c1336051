// The steady state's GPU time by kernel, by class and by operator.
#include <algorithm>
#include <map>

#include "analysis/summary/summaries.hpp"
#include "nvidia/kernel_classes.hpp"

namespace warpglass {
namespace {

using Totals = std::map<std::string, NamedTime>;

void add_to(Totals& totals, const std::string& name, int64_t count, int64_t total_ns) {
  NamedTime& total = totals.try_emplace(name, NamedTime{name}).first->second;
  total.count += count;
  total.total_ns += total_ns;
}

std::vector<NamedTime> ranked(const Totals& totals) {
  std::vector<NamedTime> list;
  for (const auto& [name, total] : totals) {
    if (total.count > 0 || total.total_ns > 0) {
      list.push_back(total);
    }
  }
  std::ranges::stable_sort(list, std::greater(), &NamedTime::total_ns);
  return list;
}

}  // namespace

void summarize_kernels(const Timeline& timeline, const std::vector<int64_t>& critical_ns,
                       Analysis& analysis) {
  std::vector<NamedTime> functions(timeline.functions.size());
  std::unordered_map<Index, NamedTime> families;
  for (const Op& op : timeline.ops) {
    // What runs across an edge counts with its time inside, so that all tables share one total.
    const int64_t steady_ns = analysis.steady.length_within(op.own_time());
    if (steady_ns == 0 && !analysis.steady.contains(op.time.start_ns)) {
      continue;
    }
    NamedTime& function = functions[timeline.type_of(op).function];
    const int64_t launches = timeline.continued_ops.contains(op.id) ? 0 : 1;
    function.count += launches;
    function.total_ns += steady_ns;
    if (op.call != kNone && timeline.calls[op.call].range != kNone) {
      const Call& call = timeline.calls[op.call];
      const Index type = timeline.threads[call.thread].ranges[call.range].type;
      NamedTime& range = families[timeline.range_types[type].family];
      range.count += launches;
      range.total_ns += steady_ns;
    }
  }
  Totals kinds;
  for (size_t i = 0; i < functions.size(); ++i) {
    const OpFunction& function = timeline.functions[i];
    if (function.is_kernel && (functions[i].count > 0 || functions[i].total_ns > 0)) {
      const KernelSummary& kernel = analysis.kernels.emplace_back(
          function.name, function.short_name, std::string(kernel_class(function.name)),
          functions[i].count, functions[i].total_ns, critical_ns[i]);
      add_to(kinds, kernel.kind, kernel.launches, kernel.total_ns);
    }
  }
  std::ranges::stable_sort(analysis.kernels, std::greater(), &KernelSummary::total_ns);
  analysis.kernel_kinds = ranked(kinds);
  Totals operators;
  for (const auto& [family, total] : families) {
    add_to(operators, timeline.family_of(family), total.count, total.total_ns);
  }
  analysis.operators = ranked(operators);
}

}  // namespace warpglass
