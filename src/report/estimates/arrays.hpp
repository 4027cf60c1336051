// The arrays in global memory that a launch reads and writes, from the blocks that were stepped.
//
// An array is local if each block has its own part of it, at the place where that block also is in
// the launch's largest array. Places are shares of an array's length, so they do not depend on the
// elements' size or on the shape of the grid. The arrays of maps and stencils are local. A matmul's
// operands, one side of a transpose and a value that all blocks share are not.
#pragma once

#include "report/estimates/estimate.hpp"
#include "report/estimates/launch_stepper.hpp"

namespace warpglass::stepper {

// Empty unless the addresses of all accesses are known.
std::vector<TouchedArray> touched_arrays(const Code& code, const Launch& launch,
                                         const SteppedLaunch& stepped);

}  // namespace warpglass::stepper
