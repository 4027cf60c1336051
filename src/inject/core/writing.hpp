// Writing records. The usual case takes no lock, allocates nothing and makes no system call. When
// the pool is full the record is dropped and counted. errno is kept.
//
// Callers decide with is_recording() whether an event is wanted.
#pragma once

#include "inject/core/recorder_link.hpp"

namespace warpglass {

// One writer's place in its chunk.
struct Cursor {
  char* base;
  ChunkState* state;
  uint32_t used;
  uint32_t capacity;  // 0 with no chunk.
};

struct ThreadState {
  Cursor cursor;
  uint32_t attachment;  // Which attachment the cursor belongs to.
  uint32_t tid;
  uint32_t chunks_freed_at_failure;
  bool has_gap;
  bool is_writing;
  // Set while the collector's own code runs, whose calls are not the program's.
  bool is_inside_collector;
};

extern constinit thread_local ThreadState this_thread;

class InsideCollector {
 public:
  InsideCollector() { this_thread.is_inside_collector = true; }
  InsideCollector(const InsideCollector&) = delete;
  InsideCollector& operator=(const InsideCollector&) = delete;
  ~InsideCollector() { this_thread.is_inside_collector = was_inside_; }

 private:
  bool was_inside_ = this_thread.is_inside_collector;
};

// What a child must not inherit. The kernel zeroes it on any kind of fork, also on those that run
// no fork handlers.
struct ProcessState {
  std::atomic<uint32_t> attachment;  // 0 until this process has a pool of its own.
  std::atomic<uint32_t> lock;
  Pool* pool;
  uint32_t chunk_count;
  std::atomic<uint32_t> chunks_held;
  std::atomic<int32_t> in_system_calls;  // How many OwnSystemCalls are held.
  int32_t pid;
  Cursor definitions;
};

extern constinit ProcessState* this_process;

// Gives this process a pool and introduces it to the recorder, once. A forked child does so when
// it first writes. Null if it cannot be recorded.
Pool* attach();

[[gnu::cold]] bool take_chunk(size_t size);

inline void commit(Cursor& cursor, size_t size) {
  cursor.used += size;
  cursor.state->committed.store(cursor.used, std::memory_order_release);
}

// False if the record was dropped.
template <RecordLayout R>
inline bool write(const R& record, std::string_view tail = {}) {
  ThreadState& thread = this_thread;
  const size_t size = stored_size<R>(tail);
  // A signal handler that interrupts a write must not touch the cursor.
  if (thread.is_writing) [[unlikely]] {
    return take_chunk(0);
  }
  thread.is_writing = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const bool has_room =
      (thread.attachment == this_process->attachment.load(std::memory_order_relaxed) &&
       thread.cursor.used + size <= thread.cursor.capacity) ||
      take_chunk(size);
  if (has_room) [[likely]] {
    char* target = thread.cursor.base + thread.cursor.used;
    // The recorder's core had this memory last, and fetching a line from there outlasts a record.
    prefetch_ahead_for_write(target);
    store_record(target, record, tail);
    commit(thread.cursor, size);
  }
  std::atomic_signal_fence(std::memory_order_seq_cst);
  thread.is_writing = false;
  return has_room;
}

// For records that are worth more than the program's time. Waits while the recorder is far behind,
// but not for one that has stopped recording.
void wait_for_room();

// Holds the process's stream of definitions, with room for `size` bytes unless `cursor` is null.
class DefinitionSpace {
 public:
  explicit DefinitionSpace(size_t size);
  DefinitionSpace(const DefinitionSpace&) = delete;
  DefinitionSpace& operator=(const DefinitionSpace&) = delete;
  ~DefinitionSpace();

  Cursor* cursor = nullptr;

 private:
  OwnSystemCalls allowed_;
  bool is_locked_ = false;
};

// Writes a definition (see records.hpp), whether or not a window is open. This takes a lock.
template <RecordLayout R>
void define(const R& record, std::string_view tail = {}) {
  const DefinitionSpace space(stored_size<R>(tail));
  if (space.cursor != nullptr) {
    store_record(space.cursor->base + space.cursor->used, record, tail);
    commit(*space.cursor, stored_size<R>(tail));
  }
}

// A sentence for the user, shown in the summary and kept in the report.
void tell_user(std::string_view sentence);

}  // namespace warpglass
