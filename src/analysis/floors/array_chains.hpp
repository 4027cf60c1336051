// Chains among the user's own kernels, found from the arrays that their estimates show.
//
// Only one launch of each kernel is estimated, so the others are taken to have its arrays.
#pragma once

#include "analysis/floors/gpu_work.hpp"
#include "analysis/predict/gain_range.hpp"

namespace warpglass {

struct ArrayChain {
  std::vector<Index> ops;  // Without the small kernels between them, which set edges.
  Estimate after;
  // The second of two kernels only copies a chain's results over its inputs, and is dropped. The
  // first is the end of that chain, and stays as it is.
  bool is_swap = false;
  double repeated_bytes = 0;  // That the fix no longer moves.
};

using ChainVisitor = std::function<void(const ArrayChain&)>;

// Calls `visit` for each chain among the operations that are not in `taken`.
void for_each_array_chain(const Database& report, const GpuWork& work,
                          const std::vector<bool>& taken, const ChainVisitor& visit);

}  // namespace warpglass
