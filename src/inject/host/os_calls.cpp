#include "inject/host/os_calls.hpp"

#include <array>
#include <bitset>

#include "inject/core/guest.hpp"
#include "inject/host/host_settings.hpp"
#include "inject/host/python.hpp"
#include "inject/nvtx/ranges.hpp"
#include "journal/quiet_call.hpp"

namespace warpglass {
namespace {

static_assert(kNoValue == OsCallRecord::kUnknown);

constinit TracedFunction gil_wait{"os", "pthread_cond_timedwait", "gil"};

// For each function, whether this thread's last call to it returned quickly.
constinit thread_local std::bitset<256> was_quick;

// A shim's rows lie 64 bytes apart.
uint32_t id_of(const TracedFunction& function) {
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(&function) / 64) | 1U << 31;
}

uint32_t define_function(TracedFunction& function) {
  attach();
  std::atomic_ref defined_in(function.interned);
  if (defined_in != this_process->attachment) {
    std::array<char, 64> tail;
    char* end = stpcpy(stpcpy(tail.data(), function.name) + 1, function.category);
    define(OsFunctionRecord{.function = id_of(function)}, {tail.data(), end});
    defined_in = this_process->attachment;
  }
  return id_of(function);
}

// The interpreter frees a frame's memory while it still points to the frame.
StackKey capture_os_stack(std::string_view category) {
  return capture_stack_at_os_call(
      {host_settings.host_parts.native, host_settings.host_parts.python && category != "memory"});
}

// Null while the thread has no chunk. The one that a forked child inherits is not mapped.
QuietCall* own_quiet_call() {
  const ThreadState& thread = this_thread;
  const bool has_chunk =
      thread.attachment == this_process->attachment.load(std::memory_order_relaxed) &&
      !thread.is_writing && thread.cursor.capacity != 0;
  return has_chunk ? &quiet_call_in(thread.cursor.base) : nullptr;
}

void note_quiet_call(const OsCall& call) {
  const uint32_t function = define_function(*call.function);
  if (QuietCall* note = own_quiet_call()) {
    note->function.store(function, std::memory_order_relaxed);
    note->start.store(call.start, std::memory_order_release);
  }
}

}  // namespace

// A call that is likely to block is announced, so that one that never returns is in the report.
// Its stack is then taken before the wait, and not after it with a lock held.
bool begin_os_call(OsCall& call) {
  if (!is_host_recorded()) {
    return false;
  }
  const std::string_view category = call.function->category;
  const bool is_wait = category == "wait";
  if (is_wait && call.function->name == std::string_view(gil_wait.name) &&
      is_part_of_gil(call.object)) {
    call.function = &gil_wait;
  }
  call.was_announced =
      is_wait || category == "lock" ||
      (category != "memory" && !was_quick[id_of(*call.function) % was_quick.size()]);
  if (!call.was_announced) {
    call.start = now();
    if (category != "memory") {
      note_quiet_call(call);
    }
    return true;
  }
  const KeepErrno keep;
  const InsideCollector inside;
  if (is_wait && host_settings.python_at_cuda_calls) {
    lend_python_stack_to_autograd();
  }
  record_open_ranges();
  const uint32_t function = define_function(*call.function);
  call.stack = capture_os_stack(category);
  call.start = now();
  write(OsWaitRecord{.function = function, .start = call.start, .stack = call.stack});
  return true;
}

void end_os_call(OsCall& call, int64_t result, int64_t bytes) {
  // Before the clock is read, so that a call which the recorder has found twice counts as slow.
  if (QuietCall* note = own_quiet_call()) {
    note->start.store(0, std::memory_order_release);
  }
  OsCallRecord record{.start = call.start, .end = now(), .result = result, .bytes = bytes};
  const Ticks duration = record.end - record.start;
  const bool is_quick = duration < host_settings.blocking_time;
  was_quick[id_of(*call.function) % was_quick.size()] = is_quick;
  if (duration < host_settings.os_threshold && is_quick && !call.was_announced) {
    return;
  }
  const KeepErrno keep;
  const InsideCollector inside;
  take_back_python_stack();
  if (duration >= host_settings.os_threshold && is_recording()) {
    record_open_ranges();
    record.function = define_function(*call.function);
    record.stack = call.was_announced ? call.stack : capture_os_stack(call.function->category);
  }
  write(record);
}

}  // namespace warpglass
