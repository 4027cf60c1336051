#include "analysis/floors/array_chains.hpp"

#include <algorithm>

#include "analysis/kernel/makers.hpp"
#include "base/projections.hpp"
#include "report/kernels/touched_array.hpp"

namespace warpglass {
namespace {

// A pass over less costs no more than a launch, which other rules are about.
constexpr double kLargeBytes = 3e6;
// Two spans are one array if they share this much of each. A stencil leaves out the edges.
constexpr double kSameShare = 0.9;
// A kernel that touches less than this share of what the chain's first one does only sets edges.
constexpr double kMostEdgeShare = 0.02;
// A reduction over the whole grid writes no more than a few values for each block.
constexpr double kMostPartialBytes = 32;
// With arithmetic that takes this many times as long as its bytes, a kernel is no map or stencil.
constexpr double kMostArithmetic = 2;
// The shares of the attainable rates that a kernel fused by hand usually, and at the least, gets.
constexpr double kLikelyEfficiency = 0.92;
constexpr double kWorstEfficiency = 0.7;
// It bounds the work on a long run of kernels.
constexpr size_t kLongestChain = 32;

using Arrays = std::vector<const TouchedArray*>;

uint64_t shared_span(const TouchedArray& one, const TouchedArray& other) {
  const uint64_t start = std::max(one.address, other.address);
  const uint64_t end = std::min(one.address + one.span_bytes, other.address + other.span_bytes);
  return end > start ? end - start : 0;
}

bool overlaps(const TouchedArray& array, const Arrays& others) {
  return std::ranges::any_of(others, [&](auto* other) { return shared_span(array, *other) > 0; });
}

bool is_same(const TouchedArray& one, const TouchedArray& other) {
  return static_cast<double>(shared_span(one, other)) >=
         kSameShare * static_cast<double>(std::max(one.span_bytes, other.span_bytes));
}

bool is_among(const TouchedArray& array, const Arrays& others) {
  return std::ranges::any_of(others, [&](auto* other) { return is_same(array, *other); });
}

double bytes_of(const Arrays& arrays) { return sum_of(arrays, &TouchedArray::bytes); }

// A measured kernel, as a link of a chain.
struct Link {
  Arrays reads;
  Arrays writes;
  LaunchFloor floor;
  bool is_fusable = false;  // A map, a stencil or a reduction, which its user can change.

  double bytes() const { return bytes_of(reads) + bytes_of(writes); }
};

Link link_of(const MeasuredKernel& kernel, const std::optional<LaunchFloor>& floor,
             const std::vector<TouchedArray>& arrays) {
  Link link;
  for (const TouchedArray& array : arrays) {
    (array.is_written ? link.writes : link.reads).push_back(&array);
  }
  const auto is_plain = [&](const TouchedArray& array) {
    return array.is_local ||
           array.bytes < (array.is_written ? kMostPartialBytes * kernel.blocks() : kLargeBytes);
  };
  const auto is_passed_over = [](const TouchedArray& array) {
    return array.is_local && array.bytes >= kLargeBytes;
  };
  if (std::ranges::any_of(arrays, is_passed_over) && std::ranges::all_of(arrays, is_plain) &&
      !is_generated(kernel.name)) {
    link.floor = floor.value_or(LaunchFloor());
    link.is_fusable =
        link.floor.is_sure && link.floor.compute_ns <= kMostArithmetic * link.floor.memory_ns;
  }
  return link;
}

// Follows the arrays through the kernels of one chain.
class ArrayFlow {
 public:
  ArrayFlow(const GpuWork& work, const std::vector<Link>& links, const ChainVisitor& visit)
      : work_(work), links_(links), visit_(visit) {}

  // The operation continues the chain, or else ends it and may begin the next.
  void add(Index op) {
    const Link& link = link_at(op);
    if (!ops_.empty() && sets_edges(link)) {
      std::ranges::copy(link.writes, std::back_inserter(edges_));
    } else if (!link.is_fusable || work_.multiplies(op)) {
      end();
    } else if (!continues(op)) {
      end();
      append(op);
    } else if (copies_back(link)) {
      const ArrayChain swap{
          .ops = {ops_.back(), op}, .is_swap = true, .repeated_bytes = link.bytes()};
      end();
      visit_(swap);
    } else {
      append(op);
    }
  }

  void end() {
    if (ops_.size() > 1) {
      visit_(fused());
    }
    ops_.clear();
    inputs_ = written_ = unread_ = edges_ = {};
  }

 private:
  const Link& link_at(Index op) const { return links_[work_.measured_as[op]]; }

  void append(Index op) {
    const Link& link = link_at(op);
    for (const TouchedArray* read : link.reads) {
      if (!is_among(*read, written_) && !is_among(*read, inputs_)) {
        inputs_.push_back(read);
      }
      std::erase_if(unread_, [&](auto* result) { return is_same(*read, *result); });
    }
    for (const TouchedArray* result : link.writes) {
      if (!is_among(*result, written_)) {
        written_.push_back(result);
      }
      unread_.push_back(result);
    }
    ops_.push_back(op);
  }

  bool sets_edges(const Link& link) const {
    const auto reads_reduced = [&](const TouchedArray* result) {
      return result->bytes < kLargeBytes && overlaps(*result, link.reads);
    };
    return !link.writes.empty() && edges_.size() < kLongestChain &&
           link.bytes() < kMostEdgeShare * link_at(ops_[0]).bytes() &&
           std::ranges::none_of(written_, reads_reduced);
  }

  bool continues(Index op) const {
    const Link& link = link_at(op);
    const auto name = [&](Index each) -> const std::string& {
      return work_.timeline.functions[work_.function_of(each)].short_name;
    };
    const auto is_iteration = [&](Index earlier) { return name(earlier) == name(op); };
    const auto is_shared = [&](const TouchedArray* read) {
      return read->bytes >= kLargeBytes && (is_among(*read, written_) || is_among(*read, inputs_));
    };
    const auto needs_other_blocks = [&](const TouchedArray* read) {
      return (read->bytes < kLargeBytes && overlaps(*read, edges_)) ||
             std::ranges::any_of(written_, [&](const TouchedArray* result) {
               return shared_span(*read, *result) > 0 &&
                      !(read->is_local && result->is_local && is_same(*read, *result));
             });
    };
    // Kernels that overwrite each other's results are alternatives, as in a benchmark.
    const auto discards = [&](const TouchedArray* result) {
      return overlaps(*result, unread_) && !is_among(*result, link.reads);
    };
    return ops_.size() < kLongestChain && std::ranges::none_of(ops_, is_iteration) &&
           std::ranges::any_of(link.reads, is_shared) &&
           std::ranges::none_of(link.reads, needs_other_blocks) &&
           std::ranges::none_of(link.writes, discards);
  }

  bool copies_back(const Link& link) const {
    const auto is_result = [&](auto* read) { return is_among(*read, written_); };
    const auto is_input = [&](auto* copy) {
      return copy->is_copied && copy->is_local && is_among(*copy, inputs_) &&
             !overlaps(*copy, written_);
    };
    return link.reads.size() == link.writes.size() && std::ranges::all_of(link.reads, is_result) &&
           std::ranges::all_of(link.writes, is_input);
  }

  // Nothing reads it after the chain, as far as the estimates show, and neither does the next step.
  bool is_temporary(const TouchedArray& result) const {
    const auto is_other_reader = [&](const Link& link) {
      return overlaps(result, link.reads) &&
             std::ranges::none_of(ops_, [&](Index op) { return &link_at(op) == &link; });
    };
    return !overlaps(result, unread_) && !overlaps(result, inputs_) &&
           std::ranges::none_of(links_, is_other_reader);
  }

  ArrayChain fused() const {
    const double bytes = bytes_of(inputs_) + sum_of(written_, [&](const TouchedArray* result) {
                           return is_temporary(*result) ? 0 : result->bytes;
                         });
    double apart_bytes = 0;
    double memory_ns = 0;
    double compute_ns = 0;
    double longest_ns = 0;
    double excess_ns = 0;
    for (const Index op : ops_) {
      const Link& link = link_at(op);
      const double took_ns = work_.duration_ns(op);
      apart_bytes += link.bytes();
      // Arrays that stay in L2 move faster than the floor assumes, and will do so after the fix.
      memory_ns += std::min(took_ns, link.floor.memory_ns);
      compute_ns += std::min(took_ns, link.floor.compute_ns);
      longest_ns = std::max(longest_ns, took_ns);
      excess_ns += std::max(0.0, took_ns - kNearFloor * work_.least_ns(op));
    }
    const double floor_ns = std::max({kLaunchFloorNs, compute_ns, memory_ns * bytes / apart_bytes});
    // Fusing mends no fault that a kernel has by itself.
    const auto at = [&](double efficiency) { return floor_ns / efficiency + excess_ns; };
    return {.ops = ops_,
            .after = {at(1), at(kLikelyEfficiency), std::max(longest_ns, at(kWorstEfficiency))},
            .repeated_bytes = apart_bytes - bytes};
  }

  const GpuWork& work_;
  const std::vector<Link>& links_;
  const ChainVisitor& visit_;
  std::vector<Index> ops_;
  Arrays inputs_;  // Read before any kernel of the chain wrote them.
  Arrays written_;
  Arrays unread_;  // Since they were last written.
  Arrays edges_;
};

}  // namespace

void for_each_array_chain(const Database& report, const GpuWork& work,
                          const std::vector<bool>& taken, const ChainVisitor& visit) {
  if (work.measured.empty()) {
    return;
  }
  auto arrays = read_touched_arrays(report);
  // A kernel that runs only outside the steady state says nothing about what a step needs.
  std::vector<Link> links(work.measured.size());
  std::vector<bool> is_linked(links.size());
  for (const Index op : work.ops) {
    if (const Index kernel = work.measured_as[op]; kernel != kNone && !is_linked[kernel]) {
      is_linked[kernel] = true;
      links[kernel] = link_of(work.measured[kernel], work.measured_floors[kernel],
                              arrays[work.measured[kernel].id]);
    }
  }
  ArrayFlow flow(work, links, visit);
  for (const Task& task : work.tasks) {
    if (!task.follows_last) {
      flow.end();
    }
    for (const Index op : work.ops_of(task)) {
      if (taken[op] || work.measured_as[op] == kNone) {
        flow.end();
      } else {
        flow.add(op);
      }
    }
  }
  flow.end();
}

}  // namespace warpglass
