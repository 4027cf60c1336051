// This process's link to the recorder. It keeps no file descriptor, since programs close those at
// will, and never waits for an answer.
#pragma once

#include "inject/core/sandbox.hpp"
#include "journal/shared_memory.hpp"

namespace warpglass {

// Never null. Until the recorder is found, and after a failure, it is a page whose window is shut.
extern ControlPage* control;

// Maps the control page on first use. False if this process is not being recorded. The collector's
// constructor calls it, but another library's may call into us before that.
bool find_recorder();

// Ends the recording in this process without a word or a system call.
void leave_recorder();

inline bool is_recording() {
  return control->capture_generation.load(std::memory_order_relaxed) % 2 == 1;
}
// The system's clocks read the time stamp counter too.
inline Ticks now() {
  if (control->uses_tsc != 0) [[likely]] {
    return read_cycle_counter();
  }
  return is_sandboxed() ? 0 : monotonic_now_ns();
}

// A value of RecordingPlan::settings, or empty. It is followed by a NUL.
std::string_view setting(std::string_view name);
uint64_t number_setting(std::string_view name, uint64_t if_absent = 0);
// Whether a comma-separated setting holds `item`.
bool setting_has(std::string_view name, std::string_view item);

// Passes `fd` along, if given. Safe after vfork and in a signal handler.
bool send_to_recorder(const Message& message, int fd = -1);
bool recorder_is_gone();

}  // namespace warpglass
