// Rules about how matmuls and convolutions are called: their layout, sizes and precision.
#include <map>

#include "analysis/floors/kernel_floors.hpp"
#include "analysis/kernel/makers.hpp"
#include "analysis/operators/work_shares.hpp"
#include "analysis/rules/work_proposal.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "nvidia/kernel_classes.hpp"
#include "report/operators/xla_names.hpp"

namespace warpglass {
namespace {

// A library's kernel for a well-formed problem gets at least this share of the attainable rate.
constexpr double kWorstEfficiency = 0.6;
// A shorter product is held up by its start, and gains little.
constexpr double kShortestProductNs = 20'000;
// The fast kernels load this many bytes at once, and need rows that are a multiple of it.
constexpr int64_t kLoadBytes = 16;
// The kernels for other rows take about this much longer on the tensor cores.
constexpr double kNarrowLoadsTimes = 3;
// A size that is a multiple of this fills their tiles too.
constexpr int64_t kTileSize = 64;

Estimate near_floor(double floor_ns) {
  return {floor_ns, floor_ns / kLibraryEfficiency, floor_ns / kWorstEfficiency};
}

void for_each_product(const GpuWork& work, const auto& visit) {
  for (const Task& task : work.tasks) {
    for (const Index op : work.ops_of(task)) {
      if (work.multiplies(op) && work.duration_ns(op) >= kShortestProductNs) {
        visit(task, op);
      }
    }
  }
}

bool runs_xla(const Timeline& timeline) {
  return std::ranges::count(timeline.range_types, kXlaDomain, &RangeType::domain) > 0;
}

// In NCHW cuDNN gives each channel one block, which leaves much of the GPU idle. In NHWC all blocks
// share the two passes over the input. Returns the time that these take now.
double retime_batch_norms(const GpuWork& work, Retiming& retiming) {
  constexpr double kStartNs = 5000;
  constexpr double kSecondPass = 1.5;
  const std::vector<bool> is_by_channel = work.functions_where([](std::string_view name) {
    return has_word(name, "bn_fw bn_bw") && name.find("1C11") != std::string_view::npos &&
           !has_word(name, "nhwc");
  });
  double took_ns = 0;
  for (const Task& task : work.tasks) {
    for (const Index op : work.ops_of(task)) {
      if (is_by_channel[work.function_of(op)] && work.floors_ns[op] >= 0) {
        const double passes = work.takes_statistics(task) ? kSecondPass : 1;
        const Estimate after = near_floor(passes * work.floors_ns[op]);
        if (kStartNs + after.likely_ns < work.duration_ns(op)) {
          retiming.add(op, {after.best_ns, kStartNs + after.likely_ns, kStartNs + after.worst_ns});
          took_ns += work.duration_ns(op);
        }
      }
    }
  }
  return took_ns;
}

void layout_changes(WorkRules& rules) {
  // Some may stay at the model's edges.
  constexpr double kMostLeft = 0.3;
  const GpuWork& work = rules.work;
  const std::vector<bool> turns = work.functions_where(turns_layout);
  Retiming retiming(rules.input);
  for (const Index op : work.ops) {
    if (turns[work.function_of(op)]) {
      retiming.add(op, {.worst_ns = kMostLeft * work.duration_ns(op)}, 0);
    }
  }
  const auto turning_ns = static_cast<int64_t>(retiming.before_ns());
  if (turning_ns == 0) {
    return;
  }
  const auto norms_ns = static_cast<int64_t>(retime_batch_norms(work, retiming));
  if (const auto change = rules.take(retiming)) {
    const std::string norms = rules.input.share(norms_ns) < kLeastSign
                                  ? ""
                                  : text(" Batch norms take another {}, and are faster in NHWC.",
                                         rules.input.percent(norms_ns));
    rules.propose(*change,
                  {.rule = "layout-changes",
                   .title = "Tensors change layout around convolutions",
                   .detail = text("cuDNN turns them from NCHW to NHWC and back, which takes {} of "
                                  "the time{}.{}",
                                  rules.input.percent(turning_ns), change->place.phrase(), norms),
                   .advice = "Keep them in NHWC. In PyTorch, give the model and its inputs "
                             "memory_format=torch.channels_last."},
                  "the other layers between the convolutions are as fast in that layout");
  }
}

// The largest size that rules out wide loads, or 0.
int64_t odd_size_of(const MatmulShape& shape) {
  int64_t odd = 0;
  for (const int64_t size : {shape.rows, shape.depth, shape.columns}) {
    const bool is_odd = static_cast<int64_t>(size * shape.element_bytes) % kLoadBytes != 0;
    odd = is_odd && size > kTileSize ? std::max(odd, size) : odd;
  }
  return odd;
}

Finding odd_size_finding(int64_t size, const WorkChange& change) {
  return {.rule = "odd-size",
          .title = size > 0 ? text("Matmuls have the odd size {}", format_count(size))
                            : "Matmuls have an odd size",
          .detail = text("Their rows are no multiple of {} bytes, so they get slow kernels, which "
                         "take {} of the time{}.",
                         kLoadBytes, change.share, change.place.phrase()),
          .advice = size > 0 ? text("Pad {} to {}, a multiple of {}.", format_count(size),
                                    format_count((size / kTileSize + 1) * kTileSize), kTileSize)
                             : text("Pad that size, such as a vocabulary's, to a multiple of {}.",
                                    kTileSize)};
}

void odd_sizes(WorkRules& rules) {
  constexpr const char* kAssumes = "the padding is ignored or masked";
  const GpuWork& work = rules.work;
  // Kernels for the FMA pipe load one value at a time whatever the sizes.
  const std::vector<bool> is_narrow = work.functions_where([](std::string_view name) {
    return has_word(name, "tensorop") && has_word(name, "align1> align2>");
  });
  Retiming retiming(rules.input);
  std::vector<Index> unknown;  // With no floor there is no gain to give.
  std::map<int64_t, double> sizes_ns;
  for_each_product(work, [&](const Task& task, Index op) {
    const auto shape = work.operator_of(task).matmul_shape();
    const int64_t size = shape ? odd_size_of(*shape) : 0;
    const double took_ns = work.duration_ns(op);
    if (!is_narrow[work.function_of(op)] || (shape && size == 0) || rules.taken[op]) {
      return;
    }
    sizes_ns[size] += took_ns;
    if (work.floors_ns[op] >= 0) {
      retiming.add(op, near_floor(work.floors_ns[op]));
    } else {
      unknown.push_back(op);
    }
  });
  const auto finding_for = [&](const WorkChange& change) {
    return odd_size_finding(
        std::ranges::max_element(sizes_ns, {}, [](auto& each) { return each.second; })->first,
        change);
  };
  if (const auto change = rules.take(retiming)) {
    rules.propose(*change, finding_for(*change), kAssumes);
  } else if (const auto unsized = rules.take_with_no_floor(unknown)) {
    rules.propose_with_no_gain(*unsized, finding_for(*unsized), kAssumes);
  }
}

// With no shapes, its time on the FMA pipe shows how much arithmetic it has. A short product does
// not fill the tensor cores, so the part of its time that starts and ends it stays.
Estimate on_tensor_cores(const GpuWork& work, Index op) {
  constexpr double kStartNs = kShortestProductNs / 2;
  const double floor_ns =
      work.duration_ns(op) * kLibraryEfficiency / tensor_gain(work.relative_rates_of(op));
  const Estimate after = near_floor(floor_ns);
  // At worst it is skinny, and memory holds it to twice that.
  return {after.best_ns, kStartNs + after.likely_ns, kStartNs + 2 * after.likely_ns};
}

// cuDNN may use TF32 unless it is told not to. It still picks FP32 for some convolutions, above all
// with few channels, and no setting changes that. So only wide ones show that TF32 is forbidden.
bool is_tf32_kept_from_convolutions(const GpuWork& work, const std::vector<bool>& is_tf32) {
  constexpr int64_t kManyChannels = 32;
  bool has_wide = false;
  bool uses_tf32 = false;
  for_each_product(work, [&](const Task& task, Index op) {
    const KnownOperator& known = work.operator_of(task);
    if (known.family == "convolution") {
      uses_tf32 = uses_tf32 || is_tf32[work.function_of(op)];
      has_wide = has_wide || std::ranges::all_of(known.inputs, [](const InputTensor& input) {
                   return input.sizes.size() < 2 || input.sizes[1] >= kManyChannels;
                 });
    }
  });
  return has_wide && !uses_tf32;
}

void full_precision(WorkRules& rules, const std::vector<bool>& is_tf32) {
  const GpuWork& work = rules.work;
  // NVIDIA's libraries say in a kernel's name that it multiplies in FP32 on the FMA pipe.
  const std::vector<bool> is_named = work.functions_where([](std::string_view name) {
    return is_from_library(name) && has_word(name, "*sgemm* ffma scudnn");
  });
  const bool counts_convolutions = is_tf32_kept_from_convolutions(work, is_tf32);
  bool has_convolutions = false;
  Retiming retiming(rules.input);
  for_each_product(work, [&](const Task& task, Index op) {
    const KnownOperator& known = work.operator_of(task);
    if (known.family == "convolution" && known.math_dtype == "float32" && !counts_convolutions) {
      // The rule about single kernels would give the same useless advice.
      rules.taken[op] = rules.taken[op] || !is_tf32[work.function_of(op)];
      return;
    }
    const auto floor_ns = operator_floor_ns(known, "tf32", work.rates_of(op));
    if (floor_ns && (known.family == "matmul" || known.family == "convolution") &&
        work.rates_of(op).tensor_tf32 > 0) {
      if (running_dtype(work, task, op, is_tf32[work.function_of(op)]) == "float32") {
        Estimate after = near_floor(std::max(kLaunchFloorNs, *floor_ns * work.shares[op]));
        if (const auto shape = known.matmul_shape(); shape && odd_size_of(*shape) > 0) {
          after.likely_ns *= kNarrowLoadsTimes;
          after.worst_ns *= kNarrowLoadsTimes;
        }
        retiming.add(op, after);
        has_convolutions = has_convolutions || known.family == "convolution";
      }
    } else if (is_named[work.function_of(op)] && !rules.taken[op]) {
      Estimate after = on_tensor_cores(work, op);
      // Its footprint, if it was stepped, still has to be moved.
      const auto floor = work.measured_floor(op);
      for (double* ns : {&after.best_ns, &after.likely_ns, &after.worst_ns}) {
        *ns = std::max(*ns, floor ? floor->memory_ns : 0);
      }
      retiming.add(op, after);
    }
  });
  if (const auto change = rules.take(retiming)) {
    const bool has_tf32 = work.relative_rates_of(retiming.ops().front()).tensor_tf32 > 0;
    const Maker maker = runs_xla(work.timeline) ? Maker::kXla : Maker::kLibrary;
    const std::string advice =
        (has_tf32 ? advice_for(maker, "tensor-cores-unused") : kNoTf32Advice) +
        (has_convolutions ? " For convolutions, set torch.backends.cudnn.allow_tf32 or, in cuDNN, "
                            "CUDNN_TENSOR_OP_MATH."
                          : "");
    rules
        .propose(
            *change,
            {.rule = "tensor-cores-unused",
             .title = text("{} in FP32 leave the tensor cores unused",
                           has_convolutions ? "Matmuls and convolutions" : "Matmuls"),
             .detail = text("They take {} of the time{}.", change->share, change->place.phrase()),
             .advice = advice},
            text("they run in {}, and the program bears its precision", has_tf32 ? "TF32" : "FP16"))
        .ranked.changes_results = true;
  }
}

// What lies between 16-bit products moves half the bytes. Normalizations, losses and the optimizer
// stay in FP32, and a kernel keeps whatever time it has above its floor.
void halve_traffic_between(const GpuWork& work, Retiming& retiming) {
  // Turning a layout is bound by its elements as much as by its bytes.
  constexpr Estimate kTurnLeft = {0.5, 0.65, 1};
  const std::vector<bool> turns = work.functions_where([](std::string_view name) {
    return turns_layout(name) && name.find("<float") != std::string_view::npos;
  });
  const std::vector<bool> is_fusion = work.functions_where(is_xla_fusion);
  for (const Task& task : work.tasks) {
    const KnownOperator& known = work.operator_of(task);
    const bool follows_type =
        (known.family == "elementwise" || known.family == "pooling" || known.family == "copy") &&
        task.phase != Task::Phase::kOptimizer && !known.inputs.empty() &&
        known.inputs[0].element_bytes() == sizeof(float);
    for (const Index op : work.ops_of(task)) {
      const double took_ns = work.duration_ns(op);
      if (took_ns < kShortestProductNs / 2 ||
          work.timeline.type_of(work.timeline.ops[op]).crosses_host()) {
        continue;
      }
      if (turns[work.function_of(op)]) {
        retiming.add(op, kTurnLeft.times(took_ns));
      } else if (follows_type || is_fusion[work.function_of(op)]) {
        retiming.add(op, {took_ns / 2, took_ns - work.least_ns(op) / 2, took_ns});
      }
    }
  }
}

void wide_precision(WorkRules& rules, const std::vector<bool>& is_tf32) {
  // 16-bit types halve the bytes, and cut the tensor cores' time by the ratio of the two rates. A
  // kernel that is slow for another reason gains less, and one whose TF32 operands had to be turned
  // round gains more.
  constexpr Estimate kDoubt = {0.8, 1, 1.5};
  const GpuWork& work = rules.work;
  const std::vector<bool> is_named = work.functions_where(is_in_tf32);
  Retiming retiming(rules.input);
  for_each_product(work, [&](const Task& task, Index op) {
    const KnownOperator& known = work.operator_of(task);
    const Index function = work.function_of(op);
    if (known.math_dtype.empty() ? !is_named[function]
                                 : running_dtype(work, task, op, is_tf32[function]) != "tf32") {
      return;
    }
    const PeakRates& rates = work.relative_rates_of(op);
    const double left = rates.tensor_bfloat16 > 0 ? rates.tensor_tf32 / rates.tensor_bfloat16 : 1;
    Estimate after = kDoubt.times(left * work.duration_ns(op));
    if (work.floors_ns[op] >= 0) {
      after.best_ns = left * work.floors_ns[op];
    }
    retiming.add(op, after);
  });
  if (auto change = rules.take(retiming)) {
    // With less, the products are not what is wrong with the program.
    constexpr double kLeadingShare = 0.2;
    if (retiming.before_ns() >= kLeadingShare * static_cast<double>(rules.input.total.busy_ns())) {
      halve_traffic_between(work, change->retiming);
    }
    rules
        .propose(*change,
                 {.rule = "wide-precision",
                  .title = "Matmuls and convolutions run in TF32",
                  .detail = text("They take {} of the time{}, and tensor cores are twice as fast "
                                 "in 16 bits.",
                                 change->share, change->place.phrase()),
                  .advice = runs_xla(work.timeline)
                                ? "Give their operands the type jax.numpy.bfloat16."
                                : "Run them in BF16 or FP16, as torch.autocast does."},
                 "the model bears the precision, also in the tensors between them")
        .ranked.changes_results = true;
  }
}

}  // namespace

void propose_for_products(WorkRules& rules) {
  layout_changes(rules);
  odd_sizes(rules);
  const std::vector<bool> is_tf32 = rules.work.functions_where(shows_tf32);
  full_precision(rules, is_tf32);
  wide_precision(rules, is_tf32);
}

}  // namespace warpglass
