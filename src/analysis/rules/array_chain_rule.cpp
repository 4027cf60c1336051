// The user's own kernels pass arrays to each other through memory, or each read the same ones.
#include <map>

#include "analysis/floors/array_chains.hpp"
#include "analysis/kernel/makers.hpp"
#include "analysis/predict/fixes.hpp"
#include "analysis/rules/work_proposal.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/units.hpp"
#include "base/words.hpp"

namespace warpglass {
namespace {

constexpr const char* kCudaAdvice =
    "Write them as one kernel that keeps the values in registers. If it needs its neighbours' "
    "results, compute those again, and write to other arrays than it reads.";
constexpr const char* kTritonAdvice =
    "Write them as one triton.jit function that loads each block once and stores only the results.";
constexpr const char* kSwapAdvice =
    "Drop the copy, and swap the two sets of pointers after each step. Both sets need the "
    "values at the edges.";

// All repeats of one chain.
struct Repeats {
  Retiming retiming;
  ArrayChain example;
  std::vector<Index> waits;  // Between a chain's launches, so they go with those.
};

void add_repeat(const RuleInput& input, const ArrayChain& chain, Repeats& repeats) {
  if (chain.is_swap) {
    repeats.retiming.add(chain.ops.back(), chain.after, 0);
  } else {
    repeats.retiming.add(chain.ops, chain.after, 1);
  }
  const Timeline& timeline = input.timeline;
  const Index first = timeline.ops[chain.ops.front()].call;
  const Index last = timeline.ops[chain.ops.back()].call;
  if (first == kNone) {
    return;
  }
  const std::vector<Index>& calls = timeline.threads[timeline.calls[first].thread].calls;
  for (auto call = std::ranges::lower_bound(calls, first); call != calls.end() && *call < last;
       ++call) {
    if (input.roles[*call] == Role::kNeedlessWait) {
      repeats.waits.push_back(*call);
    }
  }
}

Finding finding_of(const Report& report, const GpuWork& work, const ArrayChain& chain,
                   const WorkChange& change) {
  std::vector<std::string> labels = vector_of(
      chain.ops, [&](Index op) { return work.timeline.functions[work.function_of(op)].label; });
  const std::string last = std::move(labels.back());
  labels.pop_back();
  Finding finding{
      .rule = "unfused-chain",
      .evidence = {{"kernels", std::ssize(chain.ops), ""},
                   {"bytes saved", static_cast<int64_t>(chain.repeated_bytes), "byte"}}};
  if (chain.is_swap) {
    finding.title = text("{} only copies results back", last);
    finding.detail =
        text("After {}, it copies the new values over the old ones, and takes {} of the time{}.",
             labels[0], change.share, change.place.phrase());
    finding.advice = kSwapAdvice;
    return finding;
  }
  const MeasuredKernel& kernel = work.measured[work.measured_as[chain.ops[0]]];
  const bool is_triton = maker_of(kernel, read_kernel_source(report, kernel)) == Maker::kTriton;
  finding.title = text("{} kernels pass over the same arrays", chain.ops.size());
  finding.detail =
      text("{} and {} run in a row, and take {} of the time{}. As one they would move {} less.",
           join(labels, ", "), last, change.share, change.place.phrase(),
           format_bytes(chain.repeated_bytes));
  finding.advice = is_triton ? kTritonAdvice : kCudaAdvice;
  return finding;
}

}  // namespace

void propose_for_array_chains(const Report& report, WorkRules& rules) {
  const GpuWork& work = rules.work;
  const RuleInput& input = rules.input;
  std::map<std::pair<bool, std::vector<Index>>, Repeats> chains;
  for_each_array_chain(report, work, rules.taken, [&](const ArrayChain& chain) {
    const std::pair key(chain.is_swap,
                        vector_of(chain.ops, [&](Index op) { return work.function_of(op); }));
    auto found = chains.find(key);
    if (found == chains.end()) {
      found = chains.emplace(key, Repeats{Retiming(input), chain}).first;
    }
    add_repeat(input, chain, found->second);
  });
  for (const auto& [key, repeats] : chains) {
    const auto change = rules.take(repeats.retiming);
    if (!change) {
      continue;
    }
    Proposal& proposal = rules.propose(
        *change, finding_of(report, work, repeats.example, *change),
        repeats.example.is_swap
            ? "nothing else holds on to those pointers"
            : "every launch has the arrays of the one that was estimated, and the host needs "
              "nothing that lies between");
    proposal.gpu_saving_ns = repeats.retiming.before_ns() - repeats.retiming.likely_ns();
    for (Fix* fix : {&proposal.fix, &proposal.at_best, &proposal.at_worst}) {
      *fix = [&input, retime = *fix, waits = repeats.waits](Costs& costs) {
        retime(costs);
        for (const Index wait : waits) {
          remove_call(input, wait, costs);
        }
      };
    }
  }
}

}  // namespace warpglass
