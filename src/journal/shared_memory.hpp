// What the collectors and the recorder share while a program runs. None of it is ever stored.
//
// The recorder makes a private folder with a socket and a control page, which every process maps.
// Each process makes a pool of chunks and passes it over the socket. A thread takes a free chunk,
// appends records, and commits each with one release store; the recorder reads up to the commit
// mark, also in chunks that are still being written, and frees those that are full. So neither side
// ever waits for the other, and a killed process loses nothing that it had committed.
#pragma once

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>

#include "arch/instructions.hpp"
#include "journal/clocks.hpp"
#include "journal/records.hpp"

namespace warpglass {

constexpr const char* kRecorderFolderVariable = "WARPGLASS_RECORDER";
// The program or a cleaner may delete the folder. So the recorder keeps both files open, and they
// can still be reached in /proc: the page by this variable, and the socket by the page.
constexpr const char* kHeldControlVariable = "WARPGLASS_RECORDER_CONTROL";
constexpr std::string_view kSocketName = "/socket";
constexpr std::string_view kControlName = "/control";

inline void wake_all(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

// May return early. Safe in a signal handler.
inline void wait_while(std::atomic<uint32_t>& word, uint32_t value, int64_t timeout_ns) {
  const timespec timeout{timeout_ns / 1'000'000'000, timeout_ns % 1'000'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT, value, &timeout, nullptr, 0);
}

struct ControlPage {
  // How many edges may pass before the recorder has looked.
  static constexpr uint32_t kGenerations = 2048;

  // Counts the edges of capture windows, so it is odd while one is open.
  std::atomic<uint32_t> capture_generation;
  // No window may open after this edge.
  std::atomic<uint32_t> last_generation;
  uint32_t uses_tsc;
  // Rung after any change, for the processes that have a thread to wake.
  std::atomic<uint32_t> bell;
  // The closing edge of the last window whose journal takes no more; see phase_records.hpp.
  std::atomic<uint32_t> followed_up_generation;
  // A GPU's counters serve one process at a time: the recorder's sampler, one of these pids, or a
  // program that wants them for its own profiler.
  std::atomic<uint32_t> is_sampling_gpu;
  std::atomic<uint32_t> are_counters_wanted;
  std::atomic<int32_t> counter_holders[64];
  // The gpu_key() of each GPU on which another program is at work, or 0.
  std::atomic<uint32_t> shared_gpus[32];
  // A ring of the job's processes that have started CUDA, which they do before NVML lists them.
  std::atomic<uint32_t> cuda_starts;
  std::atomic<int32_t> cuda_pids[256];
  char held_socket[40];
  // Where neither way leads to the socket, this page is all that a process still shares with the
  // recorder. It counts here the processes that it could not tell of.
  std::atomic<uint32_t> untold_processes;
  int32_t recorder_pid;
  std::atomic<Ticks> edge_ticks[kGenerations];
  // NUL-separated names and values, up to an empty name.
  char settings[1 << 15];

  Ticks now() const { return uses_tsc ? read_cycle_counter() : monotonic_now_ns(); }

  void ring() {
    bell.fetch_add(1);
    wake_all(bell);
  }

  // False if the window already is so, or if no more are wanted. One that opened just as
  // `last_generation` was lowered can still be closed.
  bool set_window(bool open) {
    uint32_t current = capture_generation.load();
    if ((current % 2 == 1) == open || (open && current >= last_generation.load())) {
      return false;
    }
    edge_ticks[(current + 1) % kGenerations].store(now());
    const bool changed = capture_generation.compare_exchange_strong(current, current + 1);
    ring();
    return changed;
  }

  void close_for_good() {
    last_generation.store((capture_generation.load() + 1) / 2 * 2);
    set_window(false);
  }
};

constexpr size_t kChunkBytes = 1 << 16;
// Each thread that writes holds one.
constexpr uint32_t kMostChunks = 4096;
constexpr uint32_t kDefinitionsTid = 0;

struct alignas(64) ChunkState {
  enum Phase : uint32_t { kFree, kClaimed, kWriting, kFull };
  std::atomic<Phase> phase;
  std::atomic<uint32_t> committed;
  uint64_t sequence;  // The order in which chunks were taken.
  uint32_t tid;
  uint32_t is_mapped_in;
};

// Followed by the chunks.
struct alignas(4096) Pool {
  std::atomic<uint64_t> next_sequence;
  std::atomic<uint32_t> chunks_used;  // None past this many was ever taken.
  std::atomic<uint32_t> chunks_freed;
  std::atomic<uint64_t> dropped_records;
  // The newest edge whose GPU records have all been written. Meaningful if `holds_gpu_records`.
  std::atomic<uint32_t> flushed_generation;
  std::atomic<uint32_t> holds_gpu_records;
  std::atomic<ProcessEnding> ending;
  std::atomic<Ticks> end_ticks;
  ChunkState states[kMostChunks];

  char* chunk(size_t index) { return reinterpret_cast<char*>(this + 1) + index * kChunkBytes; }

  // One call instead of many page faults. Kernels before 5.14 refuse it, and take the faults.
  void map_in(size_t first, size_t count) {
    constexpr int kPopulateWrite = 23;
    madvise(chunk(first), count * kChunkBytes, kPopulateWrite);
  }
};

// Sent over the socket, one to a connection.
struct Message {
  enum Kind : uint32_t {
    kAttach,  // Carries the pool's file descriptor.
    kSpawn,   // `pid` is about to run, or has begun to run, the program in `text`.
    kSpawnFailed,
  };
  Kind kind;
  int32_t pid;
  Ticks ticks;
  Ticks forked_from;  // The `ticks` with which the parent attached, or 0.
  int32_t parent_pid;
  uint32_t keeps_environment;
  char text[1024];
};

}  // namespace warpglass
