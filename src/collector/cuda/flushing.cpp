#include "collector/cuda/flushing.hpp"

#include <pthread.h>

#include <csignal>
#include <cstdlib>

#include "collector/cuda/activities.hpp"
#include "collector/cuda/cupti_library.hpp"
#include "collector/cuda/tracing.hpp"
#include "collector/guest.hpp"
#include "collector/writing.hpp"

namespace warpglass {
namespace {

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kFlushPeriodNs = 100 * kMillisecond;
// How long the end of a window or a process waits for work that is still on the GPU.
constexpr int64_t kSettleNs = 1000 * kMillisecond;
// A flush can hang when the program dies with one of CUPTI's locks held.
constexpr int64_t kEndDeadlineNs = 5000 * kMillisecond;

// CUPTI holds a buffer back while any record in it is unfinished, and a busy GPU always has one in
// the newest buffer. So a buffer is sized to fill within about one period.
constexpr size_t kSmallestBuffer = 1 << 10;
constexpr size_t kLargestBuffer = 1 << 20;

constinit std::atomic<pid_t> flushing_pid;
constinit std::atomic<int> buffers_out;
constinit std::atomic<uint32_t> ends_asked;
constinit std::atomic<uint32_t> ends_done;

int64_t monotonic_ns() { return read_clock_ns(CLOCK_MONOTONIC); }

// CUPTI asks on the thread that needs the buffer.
size_t next_buffer_size() {
  constinit thread_local size_t size = kSmallestBuffer;
  constinit thread_local int64_t last_request_ns = 0;
  const int64_t now_ns = monotonic_ns();
  const int64_t lasted_ns = std::max<int64_t>(now_ns - last_request_ns, 1);
  last_request_ns = now_ns;
  size = std::clamp(std::min(size * 4, padded(size * (kFlushPeriodNs / 2) / lasted_ns)),
                    kSmallestBuffer, kLargestBuffer);
  return size;
}

void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  const KeepErrno keep;
  const InsideCollector inside;
  *size = next_buffer_size();
  *buffer = static_cast<uint8_t*>(std::malloc(*size));
  *most_records = 0;
  buffers_out += *buffer != nullptr ? 1 : 0;
}

void take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                 size_t used) {
  const KeepErrno keep;
  const InsideCollector inside;
  guarded([&] {
    CUpti_Activity* activity = nullptr;
    while (used > 0 && cupti.ActivityGetNextRecord(buffer, used, &activity) == CUPTI_SUCCESS) {
      record_activity(*activity);
    }
  });
  std::free(buffer);
  --buffers_out;
}

void flush(uint32_t flags) {
  cupti.ActivityFlushAll(flags);
  size_t dropped = 0;
  if (cupti.ActivityGetNumDroppedRecords(nullptr, 0, &dropped) == CUPTI_SUCCESS && dropped > 0) {
    write(LossRecord{.count = dropped}, std::string("cupti") + '\0' + "CUPTI had no room for them");
  }
}

// Waits a little for work in flight, then takes even unfinished records, which cannot be completed
// later. A window that has opened again meanwhile is spared that.
void settle(bool is_ending) {
  const int64_t deadline = monotonic_ns() + kSettleNs;
  for (flush(0); buffers_out > 0 && monotonic_ns() < deadline; flush(0)) {
    if (is_recording() && !is_ending) {
      return;
    }
    const timespec pause{0, 2 * kMillisecond};
    nanosleep(&pause, nullptr);
  }
  flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

void serve() {
  Pool& pool = *this_process->pool;
  uint32_t last_edge = 0;
  int64_t next_flush_ns = monotonic_ns() + kFlushPeriodNs;
  while (true) {
    const uint32_t bell = control->bell;
    const bool is_last = flushing_pid == 0;
    const uint32_t asked = ends_asked;
    if (asked != ends_done) {
      settle(true);
      ends_done = asked;
      wake_all(ends_done);
    }
    // Past exit's flush, the driver is being taken apart.
    if (is_last) {
      return;
    }
    const uint32_t edge = follow_window();
    if (edge % 2 == 0 && edge != last_edge) {
      settle(false);
    } else if (edge % 2 == 1 && monotonic_ns() >= next_flush_ns) {
      flush(0);
      next_flush_ns = monotonic_ns() + kFlushPeriodNs;
    }
    last_edge = edge;
    if (edge % 2 == 0) {
      pool.flushed_edge = edge;
    }
    wait_while(control->bell, bell, kFlushPeriodNs);
  }
}

void flush_and_wait(bool is_last) {
  if (flushing_pid != getpid()) {
    return;
  }
  const uint32_t asked = ++ends_asked;
  if (is_last) {
    flushing_pid = 0;
  }
  control->ring();
  const int64_t deadline = monotonic_ns() + kEndDeadlineNs;
  for (uint32_t done = ends_done; done < asked && monotonic_ns() < deadline; done = ends_done) {
    wait_while(ends_done, done, kFlushPeriodNs);
  }
}

void* run_thread(void* /*unused*/) {
  const InsideCollector inside;
  pthread_setname_np(pthread_self(), "warpglass");
  guarded(serve);
  return nullptr;
}

}  // namespace

bool start_flushing() {
  cupti.SetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  const CUptiResult result = cupti.ActivityRegisterCallbacks(give_buffer, take_buffer);
  if (result != CUPTI_SUCCESS) {
    tell_user("GPU work was not recorded: " + describe(result) + ". Run `warpglass doctor`.");
    return false;
  }
  flushing_pid = getpid();
  // The program's signals must never land on our thread.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, run_thread, nullptr) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (!started) {
    flushing_pid = 0;
    tell_user("GPU work was not recorded: the process may start no more threads (ulimit -u).");
    return false;
  }
  pthread_detach(thread);
  this_process->pool->holds_gpu_records = 1;
  std::atexit([] { flush_and_wait(true); });
  return true;
}

void flush_before_end() { flush_and_wait(false); }

}  // namespace warpglass
