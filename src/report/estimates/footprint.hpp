// The distinct bytes that a launch touches, from those of the blocks that were stepped.
//
// Two bounds meet here. No array is larger than the span of its addresses, which the grid's corners
// show. And no more is touched than all blocks' own distinct bytes together, counting once those
// blocks that were seen to touch the same. Dense accesses reach the first bound, and sparse ones
// the second.
#pragma once

#include <map>
#include <unordered_map>

#include "report/estimates/constants.hpp"
#include "report/estimates/requests.hpp"
#include "report/estimates/tally.hpp"

namespace warpglass::stepper {

struct Traffic {
  double bytes = 0;
  double sector_bytes = 0;  // Of the whole sectors that hold them.
};

inline bool reads(const Operation& access) { return access.role != Role::kStore; }

inline bool writes(const Operation& access) {
  return access.role == Role::kStore || access.role == Role::kAtomic;
}

struct BlockSpan {
  uint64_t start = 0;
  uint64_t end = 0;
  double blocks = 0;  // That the stepped one stands for.
};

// What one instruction touches. Its bytes are those that no other touched before it.
struct Access {
  Index index = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  double bytes = 0;
  double bytes_by_blocks = 0;
  std::map<Dimensions, BlockSpan> spans;
};

struct Footprint {
  Traffic read;
  Traffic written;
  Traffic read_by_blocks;  // Each block's own distinct bytes, summed.
  Traffic written_by_blocks;
  std::map<Index, double> sectors;  // Distinct ones, for each atomic.
  std::vector<Access> accesses;
};

class FootprintSurvey {
 public:
  FootprintSurvey(const std::vector<Operation>& code, const Dimensions& grid)
      : code_(code), grid_(grid) {}

  void begin_block(const Dimensions& block);
  // Fills in what is new in `step`.
  void touch(const Sectors& sectors, Step& step);
  // Once its repeats are settled. `warps` is how many of the block's warps its own stands for.
  void count(const Step& step, double warps);
  // `blocks` is how many this one stands for.
  void end_block(double blocks);

  Footprint result() const;

 private:
  struct Extent {
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    Traffic traffic;
  };

  struct InBlock {
    Extent extent;
    uint64_t first_address = 0;
    // A skipped trip of a loop would have used more of a sector, so only the others tell how full
    // sectors are.
    Traffic unskipped;
  };

  struct InLaunch {
    Extent extent;
    std::map<Dimensions, uint64_t> first_addresses;  // By block.
    std::map<Dimensions, BlockSpan> spans;
  };

  static Traffic distinct(std::vector<Extent> extents);
  double sharing_blocks(const InLaunch& seen) const;

  const std::vector<Operation>& code_;
  Dimensions grid_;
  Dimensions block_{};
  // The bytes read and the bytes written, by sector.
  std::unordered_map<uint64_t, std::array<uint32_t, 2>> touched_;
  std::unordered_map<Index, InBlock> in_block_;
  std::map<Index, InLaunch> in_launch_;
  Footprint by_blocks_;
};

}  // namespace warpglass::stepper
