// Chains of kernels whose temporaries need not reach memory.
//
// A trace does not show which tensor goes where. So an operator is taken to read an earlier one's
// result if it has an input of just that size, and no other has read it yet. Two inputs of one size
// are likely the same tensor if one line uses both, or the first was reduced. The range allows for
// either answer.
#pragma once

#include "analysis/floors/gpu_work.hpp"
#include "analysis/predict/retiming.hpp"

namespace warpglass {

struct Chain {
  std::vector<const Task*> tasks;
  std::vector<Index> ops;
  Estimate fused;
  double single_pass_ns = 0;  // What it likely takes if no input is read twice.
  size_t fused_launches = 1;
  double temporary_bytes = 0;  // Written and read again. Zero with no shapes.
};

// Calls `visit` for each chain among the tasks with no operation in `taken`. Tasks with no shapes
// form one where elementwise kernels follow each other, among the functions in `is_elementwise`.
void for_each_chain(const GpuWork& work, const std::vector<bool>& taken,
                    const std::vector<bool>& is_elementwise,
                    const std::function<void(const Chain&)>& visit);

}  // namespace warpglass
