// CUPTI's buffers, and the one thread that the collector adds to a process that uses CUDA. It
// empties the buffers on a timer, so that a kill loses little, and follows the capture window.
#pragma once

namespace warpglass {

bool start_flushing();

// Has the thread save all that CUPTI holds, and waits for that up to a deadline. Safe in a signal
// handler. It does nothing in a process without the thread.
void flush_before_end();

// The same, after which the thread ends, and CUPTI's settings are as we found them.
void stop_flushing();

}  // namespace warpglass
