// The shape of a kernel's control flow: what depends on a branch whose direction is unknown.
#pragma once

#include <map>

#include "report/estimates/decoding.hpp"

namespace warpglass::stepper {

// All that may run between a branch and the place where its ways meet again.
struct Region {
  Index join = kNowhere;       // kNowhere where they meet only at the kernel's or function's end.
  std::vector<Index> members;  // In order, with the functions that they call.
  std::vector<Index> returns;  // Those that leave the branch's own function.
  std::vector<Register> writes;
  bool writes_local_memory = false;
  bool stores = false;  // Outside local memory, as the special case of a function never does.
  bool is_likely_taken = false;
  bool ends_loop = false;  // Only its likely way comes back to it.
};

class Flow {
 public:
  Flow(const Code& code, bool skips_arithmetic)
      : code_(code), skips_arithmetic_(skips_arithmetic) {}

  // Adds the instructions that it has to visit to `work`.
  const Region& region_of(Index branch, int64_t& work);

 private:
  struct Way {
    std::vector<Index> members;
    std::vector<Index> returns;
    bool comes_back = false;
    bool does_work = false;
    bool is_slow_path = false;
    size_t own_members = 0;  // Without those of the functions that it calls.
  };

  std::vector<Index> successors(Index at) const;
  void find_joins(int64_t& work);
  Way walk(Index branch, Index start, Index join) const;

  const Code& code_;
  bool skips_arithmetic_;
  std::vector<Index>
      joins_;  // Each instruction's nearest post-dominator. The end is the code's size.
  std::map<Index, Region> regions_;
};

}  // namespace warpglass::stepper
