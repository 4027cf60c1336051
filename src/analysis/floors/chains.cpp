#include "analysis/floors/chains.hpp"

#include <cmath>

#include "base/name_words.hpp"
#include "base/projections.hpp"

namespace warpglass {
namespace {

// Compilers fuse no more than this, and it bounds a run in a program with no steps.
constexpr size_t kLongestRun = 64;
// With no shapes, two kernels in a row may well be unrelated.
constexpr size_t kLeastBlindRun = 3;
// The shares of the attainable bandwidth that a generated kernel gets. With 16-bit values it has
// twice the arithmetic for each byte, and a pooling window makes its loads strided.
constexpr double kWideEfficiency = 0.94;
constexpr double kNarrowEfficiency = 0.87;
constexpr double kWindowEfficiency = 0.68;
// At worst it gets this share of that.
constexpr double kWorstShare = 0.78;
// A block keeps a row of this many values on the chip between its two passes.
constexpr double kLongestKeptRow = 32768;

enum class Fusing : uint8_t { kNever, kByShapes, kFromBias, kBlindly };

bool passes_twice(const KnownOperator& known) {
  return known.family == "reduction" || known.family == "normalization" ||
         known.family == "softmax";
}

bool is_pool(const KnownOperator& known) {
  return known.is(
      "max_pool2d_with_indices max_pool3d_with_indices avg_pool2d avg_pool3d _adaptive_avg_pool2d "
      "_adaptive_avg_pool3d");
}

bool is_fusable(const KnownOperator& known) {
  const bool is_light = known.family == "elementwise" || known.family == "loss" ||
                        known.is("copy") || passes_twice(known) || is_pool(known);
  return known.bytes && (known.is("cat") || (is_light && !known.inputs.empty() &&
                                             !known.is("sort topk cumsum cumprod logcumsumexp")));
}

// PyTorch adds a convolution's bias with a kernel of its own.
bool has_bias(const KnownOperator& known) {
  return known.is("convolution _convolution") && known.bytes && known.inputs.size() == 3;
}

// These only write their first input.
bool overwrites(const KnownOperator& known) {
  return known.is("copy fill zero uniform normal bernoulli random exponential");
}

// Without the indices or the mask that some operators write beside it.
double result_bytes(const KnownOperator& known) {
  if (known.is("cat")) {
    return *known.bytes / 2;
  }
  const InputTensor& first = known.inputs[0];
  if (known.name.ends_with('_') || known.is("native_dropout _fused_dropout")) {
    return first.bytes;
  }
  const double rest = *known.bytes - sum_of(known.inputs, &InputTensor::bytes);
  const bool has_indices =
      known.name.ends_with("_with_indices") || (known.is("max min") && known.inputs.size() == 1);
  if (const double value_bytes = first.element_bytes(); has_indices && rest > value_bytes) {
    return rest / (value_bytes + sizeof(int64_t)) * value_bytes;
  }
  // An expanded input has fewer bytes than its shape says.
  return rest > 0 || known.family != "elementwise"
             ? std::max(0.0, rest)
             : std::ranges::max(known.inputs, {}, &InputTensor::bytes).bytes;
}

// Follows the tensors through a run of operators.
class Flow {
 public:
  Flow(const GpuWork& work, std::span<const Task> run) : work_(work) {
    for (const Task& task : run) {
      add(task);
    }
  }

  Chain chain() const {
    Chain chain{.fused_launches = 0, .temporary_bytes = temporary_bytes_};
    double least_bytes = 0;
    double likely_bytes = 0;
    double most_bytes = 0;
    double apart_ns = 0;
    double efficiency = kWideEfficiency;
    std::vector<Tensor> seen;
    for (const Link& link : links_) {
      if (!link.is_read && !link.reads_result) {
        continue;
      }
      chain.tasks.push_back(link.task);
      std::ranges::copy(link.ops, std::back_inserter(chain.ops));
      apart_ns += link.least_ns;
      const KnownOperator& known = work_.operator_of(*link.task);
      const size_t earlier = seen.size();
      for (const double bytes : link.other_inputs) {
        const bool is_new = std::ranges::count(seen, bytes, &Tensor::bytes) == 0;
        least_bytes += is_new ? bytes : 0;
        likely_bytes += bytes * (is_new ? 1 : chance_of_another(link, bytes, seen, earlier));
        most_bytes += bytes;
        seen.push_back({bytes, link.task->origin, passes_twice(known)});
      }
      seen.push_back({link.written_bytes, link.task->origin});
      if (passes_twice(known)) {
        most_bytes += known.inputs[0].bytes;
        likely_bytes += must_read_again(link) ? known.inputs[0].bytes : 0;
        seen.push_back({known.inputs[0].bytes, link.task->origin, true});
      }
      if (!link.is_read) {
        for (double* bytes : {&least_bytes, &likely_bytes, &most_bytes}) {
          *bytes += link.written_bytes;
        }
        ++chain.fused_launches;
      }
      const bool is_narrow = !known.inputs.empty() && known.inputs[0].element_bytes() == 2;
      efficiency = std::min(efficiency, is_pool(known) ? kWindowEfficiency
                                        : is_narrow    ? kNarrowEfficiency
                                                       : kWideEfficiency);
    }
    chain.fused_launches = std::max<size_t>(1, chain.fused_launches);
    const double launches_ns = kLaunchFloorNs * chain.fused_launches;
    const auto moving = [&](double bytes) {
      return std::min(apart_ns, time_at(bytes, work_.rates_of(*links_[0].task).memory));
    };
    const double likely_ns = moving(likely_bytes);
    // A formula mostly uses its few operands again, so even the worst case stays below the most.
    chain.fused = {
        std::max(launches_ns, moving(least_bytes)), launches_ns + likely_ns / efficiency,
        launches_ns + std::sqrt(likely_ns * moving(most_bytes)) / (kWorstShare * efficiency)};
    chain.single_pass_ns = launches_ns + moving(least_bytes) / efficiency;
    return chain;
  }

 private:
  struct Link {
    const Task* task = nullptr;
    std::span<const Index> ops;
    double written_bytes = 0;
    double least_ns = 0;
    bool is_read = false;
    bool reads_result = false;
    std::vector<double> other_inputs;
  };

  struct Tensor {
    double bytes = 0;
    int32_t origin = 0;
    bool is_reduced = false;
  };

  // That an input is none of the tensors of its size in `seen`, whose first `earlier` come from
  // other operators. A formula uses its operand again within a line, or to apply its statistics.
  static double chance_of_another(const Link& link, double bytes, std::span<const Tensor> seen,
                                  size_t earlier) {
    constexpr double kOpen = 0.5;
    const bool is_used_again = std::ranges::any_of(seen.first(earlier), [&](const Tensor& tensor) {
      return tensor.bytes == bytes && (tensor.is_reduced || tensor.origin == link.task->origin);
    });
    return is_used_again ? 0 : kOpen;
  }

  // Statistics over more values than a block can keep are applied in a second pass.
  bool must_read_again(const Link& link) const {
    const KnownOperator& known = work_.operator_of(*link.task);
    const InputTensor& input = known.inputs[0];
    if (known.family == "reduction") {
      const auto applies = [&](const Link& later) {
        return &later > &link && later.written_bytes == input.bytes;
      };
      return input.bytes > kLongestKeptRow * link.written_bytes &&
             std::ranges::any_of(links_, applies);
    }
    if (known.is_batch_norm()) {
      return work_.takes_statistics(*link.task);
    }
    // The number of groups is not known. One usually has about this many of a sample's channels.
    constexpr double kGroupChannels = 8;
    return known.is("native_group_norm") && input.sizes.size() > 2 &&
           kGroupChannels * input.elements > kLongestKeptRow * input.sizes[0] * input.sizes[1];
  }

  void add(const Task& task) {
    const KnownOperator& known = work_.operator_of(task);
    Link link{&task, work_.ops_of(task), result_bytes(known)};
    if (known.family == "convolution") {
      link.ops = link.ops.last(1);
      link.least_ns = time_at(2 * link.written_bytes, work_.rates_of(task).memory);
      link.other_inputs = {link.written_bytes};
      links_.push_back(std::move(link));
      return;
    }
    link.least_ns = sum_of(link.ops, [&](Index op) { return work_.least_ns(op); });
    if (known.is("cat")) {
      read_pieces(link);
    }
    for (const InputTensor& input : std::span(known.inputs).subspan(overwrites(known) ? 1 : 0)) {
      if (!read_result(link, [&](double bytes) { return bytes == input.bytes; })) {
        link.other_inputs.push_back(input.bytes);
      }
    }
    links_.push_back(std::move(link));
  }

  // Only the sum of the pieces' sizes is known.
  void read_pieces(Link& link) {
    double left = link.written_bytes;
    const auto fits = [&](double bytes) { return bytes <= left && bytes < link.written_bytes; };
    while (const auto bytes = read_result(link, fits)) {
      left -= *bytes;
    }
    link.other_inputs.push_back(left);
  }

  // Takes the latest unread result whose size fits, and returns that size.
  std::optional<double> read_result(Link& reader, const auto& fits) {
    const auto source = std::find_if(links_.rbegin(), links_.rend(), [&](const Link& earlier) {
      return !earlier.is_read && fits(earlier.written_bytes);
    });
    if (source == links_.rend()) {
      return std::nullopt;
    }
    source->is_read = reader.reads_result = true;
    temporary_bytes_ += source->written_bytes;
    return source->written_bytes;
  }

  const GpuWork& work_;
  std::vector<Link> links_;
  double temporary_bytes_ = 0;
};

// The highest floor among the kernels shows what moving three arrays takes. A formula has a few
// more operands than that, and a longer one may have more still. A stencil's operands are shifted
// copies of one array or two.
Chain blind_chain(const GpuWork& work, std::span<const Task> run,
                  const std::vector<bool>& is_shift) {
  constexpr Estimate kFormulaPasses = {1, 1.5, 2.15};
  constexpr Estimate kStencilPasses = {2.0 / 3, 1, 2};
  Chain chain;
  double longest_ns = 0;
  double highest_ns = 0;
  double arithmetic_ns = 0;
  bool is_stencil = false;
  for (const Task& task : run) {
    chain.tasks.push_back(&task);
    for (const Index op : work.ops_of(task)) {
      chain.ops.push_back(op);
      longest_ns = std::max(longest_ns, work.duration_ns(op));
      highest_ns = std::max(highest_ns, work.least_ns(op));
      arithmetic_ns += std::min(work.duration_ns(op),
                                work.measured_floor(op).value_or(LaunchFloor()).compute_ns);
      is_stencil = is_stencil || is_shift[work.function_of(op)];
    }
  }
  const Estimate& passes = is_stencil ? kStencilPasses : kFormulaPasses;
  const double apart_passes = work.duration_ns(chain.ops) / std::max(1.0, longest_ns);
  // The fused kernel starts once, however many passes it makes.
  const double start_ns = std::min(kLaunchFloorNs, highest_ns);
  chain.fused = {
      start_ns + (highest_ns - start_ns) * passes.best_ns,
      start_ns + (highest_ns - start_ns) * passes.likely_ns,
      start_ns + (longest_ns - start_ns) * std::max(passes.worst_ns, std::cbrt(apart_passes))};
  // Fusing drops no arithmetic, and a few powers of doubles outlast any traffic.
  constexpr Estimate kArithmeticTimes = {1, 1.3, 1.8};
  for (const auto end : {&Estimate::best_ns, &Estimate::likely_ns, &Estimate::worst_ns}) {
    chain.fused.*end = std::max(chain.fused.*end, arithmetic_ns * kArithmeticTimes.*end);
  }
  return chain;
}

}  // namespace

void for_each_chain(const GpuWork& work, const std::vector<bool>& taken,
                    const std::vector<bool>& is_elementwise,
                    const std::function<void(const Chain&)>& visit) {
  const std::vector<bool> has_shapes = vector_of(work.operators, is_fusable);
  const std::vector<bool> is_biased = vector_of(work.operators, has_bias);
  const std::vector<bool> is_shift = work.functions_where(
      [](std::string_view name) { return has_word(name, "concatenate slice pad"); });
  const auto fusing = [&](const Task& task) {
    if (const Index last = work.ops_of(task).back();
        is_biased[task.known] && task.count > 1 && is_elementwise[work.function_of(last)] &&
        !taken[last] && work.rates_of(task).memory > 0) {
      return Fusing::kFromBias;
    }
    const Index op = work.ops[task.first];
    if (taken[op] || work.timeline.type_of(work.timeline.ops[op]).crosses_host()) {
      return Fusing::kNever;
    }
    // Autograd joins the gradients of views by itself, and a compiler writes those out too.
    if (task.phase == Task::Phase::kBackward && work.operator_of(task).name == "cat") {
      return Fusing::kNever;
    }
    return has_shapes[task.known] && work.rates_of(task).memory > 0 ? Fusing::kByShapes
           : is_elementwise[work.function_of(op)]                   ? Fusing::kBlindly
                                                                    : Fusing::kNever;
  };
  for (std::span rest(work.tasks); !rest.empty();) {
    // A bias can only begin a chain, since its convolution comes before it.
    const Fusing first = fusing(rest[0]);
    const Fusing way = first == Fusing::kFromBias ? Fusing::kByShapes : first;
    size_t length = 1;
    while (length < std::min(rest.size(), kLongestRun) && rest[length].follows_last &&
           fusing(rest[length]) == way) {
      ++length;
    }
    if (way == Fusing::kBlindly && length >= kLeastBlindRun) {
      visit(blind_chain(work, rest.first(length), is_shift));
    } else if (way == Fusing::kByShapes && length > 1) {
      if (const Chain chain = Flow(work, rest.first(length)).chain(); !chain.ops.empty()) {
        visit(chain);
      }
    }
    rest = rest.subspan(length);
  }
}

}  // namespace warpglass
