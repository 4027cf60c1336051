// A GPU's counters serve one process at a time: the recorder's sampler, or one of the job's.
#pragma once

namespace warpglass {

// For the GPU of the calling thread's context. False while another process has them.
bool take_counter_turn();
void end_counter_turn();

}  // namespace warpglass
