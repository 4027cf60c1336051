// Waiting for the GPU on a thread of the program's, with no risk of a deadlock.
//
// An instrument needs an idle GPU, and CUDA offers only waits with no time limit. Those are safe
// unless some work is itself waiting, perhaps for the very thread that we hold. So all work that
// can wait is noted as it is enqueued: kernels that poll memory (nvidia/polling_code.hpp), graphs,
// host functions, and waits for values, events and semaphores. An event behind such work is polled
// for a limited time, and only once all of it is done do we wait for the rest.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <mutex>
#include <optional>

#include "inject/counters/gate.hpp"

namespace warpglass {

// Inside the gate, once such work has been enqueued.
void note_possible_waiter(CUcontext context, CUstream stream);

// Waiting for the device would spoil a capture, so the GPU is never quiet during one. Note its
// beginning outside the gate.
void note_capture_begun();
void note_capture_ended();
bool is_capturing();

// Outside the gate, before a stream or a context goes.
void note_stream_ending();
void note_context_ending(CUcontext context);

// Work may take this long without being taken for a waiter, beside the usual patience.
void allow_for_steps_of(int64_t step_ns);

// Holds the program's other threads at the gate, and lets the current context run dry.
class QuietGpu {
 public:
  QuietGpu();

  // False where some work did not end in time. No work is waited for twice.
  explicit operator bool() const { return is_quiet_; }

  // The same again, after more work was enqueued. A launch that is being measured gives the time
  // that it should take, and gets the whole patience however often others have used theirs up.
  bool wait_again(std::optional<double> expected_ns = std::nullopt);

 private:
  std::unique_lock<std::mutex> turn_;
  std::optional<ShutGate> gate_;
  bool is_quiet_ = false;
};

}  // namespace warpglass
