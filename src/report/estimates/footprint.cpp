#include "report/estimates/footprint.hpp"

#include <algorithm>

namespace warpglass::stepper {
namespace {

void add(Traffic& sum, const Traffic& more, double times = 1) {
  sum.bytes += times * more.bytes;
  sum.sector_bytes += times * more.sector_bytes;
}

}  // namespace

void FootprintSurvey::begin_block(const Dimensions& block) {
  block_ = block;
  touched_ = {};
  in_block_ = {};
}

void FootprintSurvey::touch(const Sectors& sectors, Step& step) {
  const size_t side = writes(code_[step.index]) ? 1 : 0;
  for (const auto& [number, bytes] : sectors.all()) {
    uint32_t& seen = touched_[number][side];
    step.new_sectors += seen == 0 ? 1 : 0;
    step.new_bytes += std::popcount(bytes & ~seen);
    seen |= bytes;
  }
  const Sectors::Sector& first = sectors.all().front();
  const Sectors::Sector& last = sectors.all().back();
  const uint64_t start = first.number * kSectorBytes + std::countr_zero(first.bytes);
  const uint64_t end = last.number * kSectorBytes + std::bit_width(last.bytes);
  Extent& extent = in_block_.try_emplace(step.index, Extent(), start).first->second.extent;
  extent.start = std::min(extent.start, start);
  extent.end = std::max({extent.end, end, start});
}

void FootprintSurvey::count(const Step& step, double warps) {
  InBlock& seen = in_block_[step.index];
  seen.extent.traffic.bytes += warps * step.repeats * step.new_bytes;
  if (step.repeats == 1) {
    add(seen.unskipped, {1.0 * step.new_bytes, 1.0 * kSectorBytes * step.new_sectors});
  }
}

void FootprintSurvey::end_block(double blocks) {
  std::vector<Extent> read;
  std::vector<Extent> written;
  for (auto& [index, seen] : in_block_) {
    Traffic& traffic = seen.extent.traffic;
    const Traffic& sample = seen.unskipped;
    traffic.sector_bytes =
        traffic.bytes * (sample.bytes > 0 ? sample.sector_bytes / sample.bytes : 1);
    (writes(code_[index]) ? written : read).push_back(seen.extent);
    InLaunch& all = in_launch_[index];
    all.first_addresses[block_] = seen.first_address;
    all.spans[block_] = {seen.extent.start, seen.extent.end, blocks};
    all.extent.start = std::min(all.extent.start, seen.extent.start);
    all.extent.end = std::max(all.extent.end, seen.extent.end);
    add(all.extent.traffic, traffic, blocks);
  }
  add(by_blocks_.read_by_blocks, distinct(std::move(read)), blocks);
  add(by_blocks_.written_by_blocks, distinct(std::move(written)), blocks);
}

// Extents that overlap are one array.
Traffic FootprintSurvey::distinct(std::vector<Extent> extents) {
  std::ranges::sort(extents, {},
                    [](const Extent& each) { return std::pair(each.start, each.end); });
  Traffic total;
  for (auto next = extents.begin(); next != extents.end();) {
    Extent array = *next;
    for (++next; next != extents.end() && next->start < array.end; ++next) {
      array.end = std::max(array.end, next->end);
      add(array.traffic, next->traffic);
    }
    const auto span = static_cast<double>(array.end - array.start);
    add(total, {std::min(array.traffic.bytes, span),
                std::min(array.traffic.sector_bytes, span + kSectorBytes)});
  }
  return total;
}

// All blocks along an axis touch the same if no two that differ only there began differently.
double FootprintSurvey::sharing_blocks(const InLaunch& seen) const {
  double blocks = 1;
  for (size_t axis = 0; axis < grid_.size(); ++axis) {
    std::map<Dimensions, uint64_t> rows;
    const bool is_same = std::ranges::all_of(seen.first_addresses, [&](const auto& entry) {
      Dimensions row = entry.first;
      row[axis] = 0;
      return rows.try_emplace(row, entry.second).first->second == entry.second;
    });
    blocks *= is_same && rows.size() < seen.first_addresses.size() ? grid_[axis] : 1;
  }
  return blocks;
}

Footprint FootprintSurvey::result() const {
  Footprint footprint = by_blocks_;
  std::vector<Extent> read;
  std::vector<Extent> written;
  for (const auto& [index, seen] : in_launch_) {
    Extent extent{seen.extent.start, seen.extent.end};
    add(extent.traffic, seen.extent.traffic, 1 / sharing_blocks(seen));
    footprint.accesses.push_back({index, extent.start, extent.end, extent.traffic.bytes,
                                  seen.extent.traffic.bytes, seen.spans});
    if (reads(code_[index])) {
      read.push_back(extent);
    }
    if (writes(code_[index])) {
      written.push_back(extent);
    }
    if (code_[index].role == Role::kAtomic) {
      // Another instruction may have been the first to touch them.
      const double span = static_cast<double>(extent.end - extent.start) / kSectorBytes;
      const double own = extent.traffic.sector_bytes / kSectorBytes;
      footprint.sectors[index] = std::max(1.0, own > 0 ? std::min(own, span) : span);
    }
  }
  footprint.read = distinct(std::move(read));
  footprint.written = distinct(std::move(written));
  return footprint;
}

}  // namespace warpglass::stepper
