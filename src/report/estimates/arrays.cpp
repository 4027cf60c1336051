#include "report/estimates/arrays.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/projections.hpp"

namespace warpglass::stepper {
namespace {

// More are pieces of one array, as when a kernel walks along its edges.
constexpr size_t kMostArrays = 64;
// With fewer, each block has so much of an array that its place says little.
constexpr double kFewestBlocks = 32;
// Of an array's length. A stencil in a cube of 128 planes reaches this far with a radius of 3.
constexpr double kNear = 0.025;
// A block that strides by the grid spans at least this share. One that spans less, and yet more
// than its neighbourhood, pairs distant elements, as a butterfly does.
constexpr double kStridingSpan = 0.7;
// A stencil of 27 points has this many blocks, and this many threads, read each element.
constexpr double kMostSharingBlocks = 10;
constexpr double kMostSharingThreads = 32;
// An array with a smaller share of the largest one's bytes may hold a value for each row.
constexpr double kLeastOperand = 1.0 / 8;

struct Array {
  uint64_t start = 0;
  uint64_t end = 0;
  double bytes = 0;
  double bytes_by_blocks = 0;
  double bytes_by_threads = 0;
  bool is_written = false;
  bool is_copied = false;
  std::map<Dimensions, BlockSpan> spans;

  double length() const { return static_cast<double>(end - start); }
  double distinct_bytes() const { return std::min(bytes, length()); }
  double place_of(uint64_t address) const {
    return static_cast<double>(address - start) / length();
  }
};

bool shows_all_addresses(const Code& code, const std::vector<Tally>& tallies) {
  for (Index at = 0; at < code.size(); ++at) {
    const bool is_hidden = code[at].role == Role::kHiddenAccess || code[at].hides_addresses ||
                           (code[at].role == Role::kCall && code[at].target == kNowhere);
    const Tally& tally = tallies[at];
    if (tally.unplaced_sectors > 0 || tally.is_cut_short ||
        (is_hidden && tally.predicated_on > 0)) {
      return false;
    }
  }
  return true;
}

// Whether a store writes what a load from global memory gave, as it is.
bool copies(const Code& code, Index store) {
  constexpr int kWordBytes = 4;
  const Operation& operation = code[store];
  if (operation.role != Role::kStore || operation.values.empty() ||
      operation.values.back().kind != Operand::kRegister) {
    return false;
  }
  for (int word = 0; word * kWordBytes < operation.access_bytes; ++word) {
    const Register stored = next_register(operation.values.back().first, word);
    const auto source = std::find_if(code.rend() - store, code.rend(), [&](const Operation& each) {
      return std::ranges::count(each.writes, stored) > 0;
    });
    if (source == code.rend() || source->role != Role::kLoad || source->space != Space::kGlobal ||
        source->guard.is_always() != operation.guard.is_always()) {
      return false;
    }
  }
  return true;
}

bool is_argument(const Launch& launch, uint64_t address) {
  for (size_t at = 0; at + sizeof address <= launch.arguments.size(); at += sizeof address) {
    if (std::memcmp(&launch.arguments[at], &address, sizeof address) == 0) {
      return true;
    }
  }
  return false;
}

// Allocations often lie end to end, but so do the parts that a loop's unrolled copies touch.
std::vector<Array> join_accesses(const Code& code, const Launch& launch,
                                 const SteppedLaunch& stepped, bool is_written) {
  auto accesses = vector_of(stepped.footprint.accesses, [](const Access& each) { return &each; });
  std::erase_if(accesses, [&](const Access* access) {
    return !(is_written ? writes(code[access->index]) : reads(code[access->index]));
  });
  std::ranges::stable_sort(accesses, {}, &Access::start);
  std::vector<Array> arrays;
  for (const Access* access : accesses) {
    if (arrays.empty() || access->start > arrays.back().end ||
        (access->start == arrays.back().end && is_argument(launch, access->start))) {
      if (arrays.size() > kMostArrays) {
        break;
      }
      arrays.push_back({.start = access->start, .is_written = is_written, .is_copied = is_written});
    }
    Array& array = arrays.back();
    array.end = std::max(array.end, access->end);
    array.bytes += access->bytes;
    array.bytes_by_blocks += access->bytes_by_blocks;
    array.bytes_by_threads += stepped.tallies[access->index].global_bytes;
    array.is_copied = array.is_copied && copies(code, access->index);
    for (const auto& [block, span] : access->spans) {
      BlockSpan& all = array.spans.try_emplace(block, span).first->second;
      all.start = std::min(all.start, span.start);
      all.end = std::max(all.end, span.end);
    }
  }
  return arrays;
}

// It goes by means over the blocks, in which the edges of a periodic domain count for little.
bool is_local(const Array& array, const Array& largest) {
  double blocks = 0;
  double distance = 0;
  double spanned = 0;
  for (const auto& [block, span] : array.spans) {
    const auto other = largest.spans.find(block);
    if (other == largest.spans.end()) {
      continue;
    }
    const auto apart = [&](uint64_t BlockSpan::* side) {
      return std::abs(array.place_of(span.*side) - largest.place_of(other->second.*side));
    };
    blocks += span.blocks;
    distance += span.blocks * std::max(apart(&BlockSpan::start), apart(&BlockSpan::end));
    spanned += span.blocks * (array.place_of(span.end) - array.place_of(span.start));
  }
  const double bytes = array.distinct_bytes();
  const bool is_operand = bytes >= kLeastOperand * largest.distinct_bytes();
  return blocks >= kFewestBlocks && distance <= kNear * blocks &&
         (spanned <= 2 * kNear * blocks || spanned >= kStridingSpan * blocks) &&
         array.bytes_by_blocks <= kMostSharingBlocks * bytes &&
         (!is_operand || array.bytes_by_threads <= kMostSharingThreads * bytes);
}

}  // namespace

std::vector<TouchedArray> touched_arrays(const Code& code, const Launch& launch,
                                         const SteppedLaunch& stepped) {
  if (!shows_all_addresses(code, stepped.tallies)) {
    return {};
  }
  std::vector<Array> arrays = join_accesses(code, launch, stepped, false);
  std::ranges::move(join_accesses(code, launch, stepped, true), std::back_inserter(arrays));
  std::erase_if(arrays, [](const Array& array) { return array.end <= array.start; });
  if (arrays.size() > kMostArrays) {
    return {};
  }
  const auto largest = std::ranges::max_element(arrays, {}, &Array::distinct_bytes);
  return vector_of(arrays, [&](const Array& array) {
    return TouchedArray{.address = array.start,
                        .span_bytes = array.end - array.start,
                        .bytes = array.distinct_bytes(),
                        .is_written = array.is_written,
                        .is_local = is_local(array, *largest),
                        .is_copied = array.is_copied};
  });
}

}  // namespace warpglass::stepper
