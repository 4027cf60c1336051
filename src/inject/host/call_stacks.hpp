// The stacks of CUDA calls and of calls to libraries.
#pragma once

namespace warpglass {

// Gives the thread's open call its stack, with Python's frames if the user asked for those.
void record_call_stack(bool with_native);

// Call before CUDA starts.
void take_stacks_at_cuda_calls();

}  // namespace warpglass
