// Rules about passes over memory that one kernel could make together.
#include <map>

#include "analysis/floors/chains.hpp"
#include "analysis/operators/module_folding.hpp"
#include "analysis/rules/work_proposal.hpp"
#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/units.hpp"
#include "nvidia/kernel_classes.hpp"

namespace warpglass {
namespace {

struct ChainSort {
  const char* rule;
  const char* title;
  const char* advice;
  // An operator of each list is in the chain. The last sort takes all other chains.
  const char* first_sign;
  const char* second_sign;
  // How often the library's operator moves the chain's least bytes. Zero for a compiler's kernel.
  double library_passes = 0;
  const char* third_sign = nullptr;
};

constexpr ChainSort kSorts[] = {
    {"written-out-loss", "A loss is written out",
     "Use cross_entropy or log_softmax from torch.nn.functional, or put the loss under "
     "torch.compile.",
     "log", "exp _softmax", 2},  // It writes all the logarithms, and then picks from them.
    {"written-out-normalization", "A normalization is written out",
     "Use rms_norm or layer_norm from torch.nn.functional, or put the module under "
     "torch.compile.",
     "mean var var_mean std std_mean norm linalg_vector_norm", "rsqrt sqrt std std_mean", 1},
    {"written-out-normalization", "A softmax is written out",
     "Use torch.softmax, or put the function under torch.compile.", "exp", "sum", 1,
     "div reciprocal"},
    {"unfused-chain", "Temporaries pass through memory",
     "Put that code under torch.compile, which fuses each chain into one kernel."},
};
constexpr size_t kPlainSort = std::size(kSorts) - 1;

constexpr const char* kCupyAdvice =
    "Put the formula under cupy.fuse, or write it as one cupy.ElementwiseKernel.";

// CuPy names a ufunc's kernel after the types of its operands.
bool is_cupy_ufunc(std::string_view kernel) {
  return kernel.starts_with("cupy_") && kernel.find("__") != std::string_view::npos;
}

bool is_eager_elementwise(std::string_view kernel) {
  return is_cupy_ufunc(kernel) ||
         (has_word(kernel, "at::native") && has_word(kernel, "elementwise_kernel"));
}

size_t sort_of(const GpuWork& work, const Chain& chain) {
  const auto has = [&](const char* names) {
    return std::ranges::any_of(chain.tasks,
                               [&](const Task* task) { return work.operator_of(*task).is(names); });
  };
  const auto fits = [&](const ChainSort& sort) {
    return has(sort.first_sign) && has(sort.second_sign) &&
           (sort.third_sign == nullptr || has(sort.third_sign));
  };
  // A longer chain is mostly something else, which the library's operator would leave as it is.
  constexpr size_t kLongestFormula = 32;
  const bool is_forward = chain.tasks.back()->phase == Task::Phase::kOther;
  return chain.temporary_bytes > 0 && is_forward && chain.tasks.size() <= kLongestFormula
             ? std::find_if(kSorts, kSorts + kPlainSort, fits) - kSorts
             : kPlainSort;
}

struct ChainTally {
  Retiming retiming;
  int64_t chains = 0;
  int64_t kernels = 0;
  double temporary_bytes = 0;
  bool is_cupy = false;
  std::vector<Index> turns;
};

// The changes of layout between a chain and the 2D convolutions at its ends.
void add_turns_beside(const GpuWork& work, const Chain& chain, const std::vector<bool>& is_turn,
                      std::vector<Index>& turns) {
  const auto add = [&](const Task& task, bool of_result) {
    const KnownOperator& known = work.operator_of(task);
    if (!known.is("convolution _convolution") || known.inputs.empty() ||
        known.inputs[0].sizes.size() != 4) {
      return;
    }
    bool has_multiplied = false;
    for (const Index op : work.ops_of(task)) {
      has_multiplied = has_multiplied || work.multiplies(op);
      if (is_turn[work.function_of(op)] && has_multiplied == of_result) {
        turns.push_back(op);
      }
    }
  };
  const Task* first = chain.tasks.front();
  const bool begins_with_bias = work.operator_of(*first).family == "convolution";
  if (begins_with_bias || first->follows_last) {
    add(begins_with_bias ? *first : first[-1], true);
  }
  if (const Task* next = chain.tasks.back() + 1;
      next != work.tasks.data() + work.tasks.size() && next->follows_last) {
    add(*next, false);
  }
}

// PyTorch's optimizers make one such pass for each term of their formula.
bool is_over_tensor_lists(std::string_view kernel) {
  return has_word(kernel, "multi_tensor_apply") && !has_word(kernel, "fused* lp_norm");
}

}  // namespace

void propose_for_chains(WorkRules& rules) {
  const GpuWork& work = rules.work;
  std::vector<ChainTally> tallies;
  tallies.reserve(std::size(kSorts));
  for (size_t sort = 0; sort < std::size(kSorts); ++sort) {
    tallies.push_back({Retiming(rules.input)});
  }
  const std::vector<bool> is_turn = work.functions_where(turns_layout);
  // A backward chain belongs with the forward one from the same line.
  std::map<int32_t, size_t> sort_at;
  for_each_chain(work, rules.taken, work.functions_where(is_eager_elementwise),
                 [&](const Chain& chain) {
                   size_t sort = sort_of(work, chain);
                   const Task& middle = *chain.tasks[chain.tasks.size() / 2];
                   if (middle.phase == Task::Phase::kBackward && sort_at.contains(middle.origin)) {
                     sort = sort_at[middle.origin];
                   }
                   for (const Task* task : chain.tasks) {
                     if (task->origin != 0 && task->phase == Task::Phase::kOther) {
                       sort_at[task->origin] = sort;
                     }
                   }
                   ChainTally& tally = tallies[sort];
                   Estimate fused = chain.fused;
                   if (sort != kPlainSort) {
                     fused.likely_ns = kSorts[sort].library_passes * chain.single_pass_ns;
                     fused.worst_ns = std::max(fused.worst_ns, fused.likely_ns);
                   }
                   tally.retiming.add(chain.ops, fused, chain.fused_launches);
                   if (sort == kPlainSort) {
                     add_turns_beside(work, chain, is_turn, tally.turns);
                   }
                   tally.chains += 1;
                   tally.kernels += std::ssize(chain.ops);
                   tally.temporary_bytes += chain.temporary_bytes;
                   tally.is_cupy = tally.is_cupy || is_cupy_ufunc(work.name_of(chain.ops[0]));
                 });
  for (size_t sort = 0; sort < std::size(kSorts); ++sort) {
    const ChainTally& tally = tallies[sort];
    auto change = rules.take(tally.retiming);
    if (!change) {
      continue;
    }
    // torch.compile moves many models to NHWC, and the fused kernels then do the turning.
    constexpr Estimate kTurnLeft = {0, 0.5, 1};
    for (const Index op : tally.turns) {
      change->retiming.add(op, kTurnLeft.times(work.duration_ns(op)));
    }
    const std::string passed =
        tally.temporary_bytes > 0
            ? text("Each writes {} only to read it again.",
                   format_bytes(tally.temporary_bytes / tally.chains))
            : "Each kernel reads its operands from memory, and writes its result there.";
    rules
        .propose(*change,
                 {.rule = kSorts[sort].rule,
                  .title = kSorts[sort].title + module_phrase(change->place.module),
                  .detail = text("Chains of about {} kernels take {} of the time{}. {}",
                                 (tally.kernels + tally.chains / 2) / tally.chains, change->share,
                                 change->place.phrase(), passed),
                  .advice = tally.is_cupy ? kCupyAdvice : kSorts[sort].advice,
                  .evidence = {{"chains", tally.chains, ""}, {"kernels", tally.kernels, ""}}},
                 "each kernel feeds a later one, and nothing else needs what lies between")
        .gpu_saving_ns = change->retiming.before_ns() - change->retiming.likely_ns();
  }
}

void propose_for_optimizer(WorkRules& rules) {
  // Fused, Adam reads four tensors and writes three. Its last term reads three and writes one, and
  // so shows how large they are.
  constexpr double kFusedPasses = 7;
  constexpr double kLastTermPasses = 4;
  // The share of the attainable bandwidth that a pass over lists of tensors gets.
  constexpr double kListEfficiency = 0.85;
  // The fused kernel does much arithmetic, and gets these shares of the bandwidth.
  constexpr double kLikelyEfficiency = 0.8;
  constexpr double kWorstEfficiency = 0.55;
  const GpuWork& work = rules.work;
  const std::vector<bool> is_pass = work.functions_where(is_over_tensor_lists);
  const std::vector<bool> is_last_term = work.functions_where([](std::string_view name) {
    return has_word(name, "pointwise_op") && has_word(name, "divides");
  });
  const auto is_last = [&](const Task& task) {
    return work.operator_of(task).is("_foreach_addcdiv addcdiv") ||
           is_last_term[work.function_of(work.ops[task.first])];
  };
  std::vector<const Task*> terms;
  double all_ns = 0;
  double last_term_ns = 0;
  bool is_adam = false;
  for (const Task& task : work.tasks) {
    const KnownOperator& known = work.operator_of(task);
    const Index function = work.function_of(work.ops[task.first]);
    const bool is_term = task.phase == Task::Phase::kOptimizer && known.family == "elementwise";
    if (!is_pass[function] && !is_term) {
      continue;
    }
    terms.push_back(&task);
    all_ns += work.duration_ns(work.ops_of(task));
    is_adam = is_adam || known.is("_foreach_lerp lerp") || (!known.bytes && is_last_term[function]);
    if (is_last(task)) {
      const double floor_ns = time_at(known.bytes.value_or(0), work.rates_of(task).memory);
      last_term_ns +=
          floor_ns > 0 ? floor_ns : kListEfficiency * work.duration_ns(work.ops_of(task));
    }
  }
  if (!is_adam || last_term_ns == 0) {
    return;
  }
  const double fused_ns = last_term_ns * kFusedPasses / kLastTermPasses;
  Retiming retiming(rules.input);
  const Estimate fused = {fused_ns, fused_ns / kLikelyEfficiency, fused_ns / kWorstEfficiency};
  // It needs as many launches as one term does.
  for (const Task* term : terms) {
    const std::span<const Index> ops = work.ops_of(*term);
    retiming.add(ops, fused.times(work.duration_ns(ops) / all_ns), is_last(*term) ? ops.size() : 0);
  }
  if (const auto change = rules.take(retiming)) {
    rules.propose(*change,
                  {.rule = "unfused-optimizer",
                   .subject = "optimizer",
                   .title = "The optimizer makes a pass for each term",
                   .detail = text("Separate passes over all parameters take {} of the time{}.",
                                  change->share, change->place.phrase()),
                   .advice = "Give the optimizer fused=True."},
                  "it is Adam or AdamW, which then reads and writes its state once");
  }
}

}  // namespace warpglass
