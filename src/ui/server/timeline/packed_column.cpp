#include "ui/server/timeline/packed_column.hpp"

#include <algorithm>

namespace warpglass {
namespace {

uint64_t distance(int64_t low, int64_t high) {
  return static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
}

}  // namespace

template <class Offset>
void PackedColumn::pack_tail_as(int64_t minimum) {
  std::array<Offset, kBlock> offsets;
  for (size_t slot = 0; slot < kBlock; ++slot) {
    offsets[slot] = static_cast<Offset>(distance(minimum, tail_[slot]));
  }
  blocks_.push_back({minimum, bytes_.size(), sizeof(Offset)});
  const auto* bytes = reinterpret_cast<const uint8_t*>(offsets.data());
  bytes_.insert(bytes_.end(), bytes, bytes + sizeof offsets);
}

void PackedColumn::pack_tail() {
  const int64_t minimum = std::ranges::min(tail_);
  const uint64_t spread = distance(minimum, std::ranges::max(tail_));
  if (spread <= UINT8_MAX) {
    pack_tail_as<uint8_t>(minimum);
  } else if (spread <= UINT16_MAX) {
    pack_tail_as<uint16_t>(minimum);
  } else if (spread <= UINT32_MAX) {
    pack_tail_as<uint32_t>(minimum);
  } else {
    pack_tail_as<uint64_t>(minimum);
  }
}

size_t PackedColumn::block_reaching(int64_t value, size_t block) const {
  // The answer is mostly near, so gallop.
  size_t step = 1;
  const auto starts_below = [&](size_t index) {
    return index < blocks_.size() && blocks_[index].minimum < value;
  };
  for (; starts_below(block + step); step *= 2) {
    block += step;
  }
  for (step /= 2; step > 0; step /= 2) {
    block += starts_below(block + step) ? step : 0;
  }
  return block;
}

size_t PackedColumn::lower_bound(int64_t value, size_t from) const {
  size_t block = block_reaching(value, from / kBlock);
  if (block + 1 == blocks_.size() && size_ % kBlock != 0 && tail_[0] < value) {
    ++block;
  }
  size_t low = std::max(from, block * kBlock);
  size_t high = std::min(size_, (block + 1) * kBlock);
  visit_block(block, [&](auto at) {
    while (low < high) {
      const size_t middle = (low + high) / 2;
      if (at(middle % kBlock) < value) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
  });
  return low;
}

std::optional<size_t> PackedColumn::find(int64_t value) const {
  for (size_t index = 0; index <= blocks_.size(); ++index) {
    if (index < blocks_.size()) {
      const Block& block = blocks_[index];
      const unsigned bits = block.width * 8;
      if (value < block.minimum || (bits < 64 && distance(block.minimum, value) >> bits != 0)) {
        continue;
      }
    }
    const size_t end = std::min(size_, (index + 1) * kBlock);
    if (const size_t at = find_if(index * kBlock, end, [&](int64_t held) { return held == value; });
        at < end) {
      return at;
    }
  }
  return std::nullopt;
}

}  // namespace warpglass
