// Times a launch with a pair of events on its stream. What keeps that harmless:
//
// - Nothing waits for the GPU. A pair is read when a later launch or wait finds it finished.
// - Events are used only on a thread of the program's, and only those of its current context,
//   which is known by its id and handle. So the events of a context that has ended are never
//   touched.
// - An event that takes the time holds up all that follows it in the GPU's queue, which streams may
//   share. So a collective, whose peers may wait for what follows, is never timed. Where all
//   streams share one queue, nothing is.
// - A stream that is being captured gets no event.
// - A thread that blocks in a copy holds locks that making and reading events need. So both happen
//   behind the shut gate (reading_gate.hpp), and are put off while a call is open.
// - Those calls may block all the same, as on a full queue. The gate then holds other threads only
//   for a moment, and no lock of ours holds them at all.
// - Where anything is in the way, the launch goes untimed.
#pragma once

#include <cuda.h>

#include "journal/watch_records.hpp"

namespace warpglass {

struct EventPair {
  CUevent before = nullptr;
  CUevent after = nullptr;
};

// A handle is used again for a later context, and a green context may have its primary one's id.
struct ContextKey {
  unsigned long long id = 0;
  CUcontext handle = nullptr;

  auto operator<=>(const ContextKey&) const = default;
};

// Whether the driver was told to use one queue. Call it as the driver starts.
bool do_streams_share_queue();

// A launch that was chosen, between the two calls below.
struct LaunchTiming {
  CUstream stream = nullptr;  // With the per-thread stream named as such.
  TimedLaunchRecord record{};
  ContextKey context;
  EventPair events;  // Null if there were none to spare.
  int64_t start_ns = 0;
  int64_t launch_start_ns = 0;
};

// Call them inside the gate, just before and after the launch. The second leaves the gate, and must
// follow unless the first returns false.
bool begin_timing(LaunchTiming& timing);
void end_timing(LaunchTiming& timing, bool was_launched);

// After a wait, so that the last launches of a step or a program are not left unread.
void collect_timings();

// These only free our own memory, since the events went with the context.
void forget_context(const void* plain_or_green);
void forget_contexts_of(CUdevice device);

}  // namespace warpglass
