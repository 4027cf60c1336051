// How far a thread's address moves from one turn of a loop to the next.
//
// Counters show only how far apart a warp's threads are. So the loop's integer arithmetic is run
// for a few turns, with an arbitrary large number for each value that the code does not give. A
// step by such a value, as by a matrix's width, then comes out large too.
#pragma once

#include <span>

#include "report/kernels/source.hpp"

namespace warpglass {

// The place of the instruction that a branch goes to.
size_t place_of_target(std::span<const Instruction> code, const Instruction& branch);

// For each instruction, the bytes by which its address moves in a turn of its innermost loop. Zero
// for all but accesses in a loop, and where the address comes from arithmetic that is not followed.
std::vector<int64_t> loop_strides(std::span<const Instruction> code);

}  // namespace warpglass
