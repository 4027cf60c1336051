#include "inject/core/writing.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <new>

#include "inject/core/guest.hpp"
#include "inject/core/process.hpp"
#include "journal/quiet_call.hpp"

namespace warpglass {
namespace {

// Events cannot be read without their definitions, so a part of the pool is kept for those.
constexpr uint32_t kDefinitionsShare = 16;
// Full chunks that may wait for the recorder, which bounds the memory added to a program.
constexpr uint32_t kMostWaitingChunks = 960;
// How many drops pass between two looks at whether the recorder still lives.
constexpr uint64_t kDropsPerLook = 1 << 16;

constinit ProcessState unattached{};
constinit thread_local bool holds_process_lock = false;
pthread_key_t thread_end_key;
uint32_t attachments = 0;

void lock_process() {
  holds_process_lock = true;
  while (this_process->lock.exchange(1, std::memory_order_acquire) != 0) {
    sched_yield();
  }
}

void unlock_process() {
  this_process->lock.store(0, std::memory_order_release);
  holds_process_lock = false;
}

void release_chunk(Cursor& cursor) {
  if (cursor.capacity != 0) {
    cursor.state->phase.store(ChunkState::kFull, std::memory_order_release);
    --this_process->chunks_held;
  }
  cursor = {};
}

// The lowest free chunk, so that a process touches no more memory than it needs at one time.
bool claim_chunk(Cursor& cursor, uint32_t tid, uint32_t chunk_count) {
  Pool& pool = *this_process->pool;
  for (uint32_t index = 0; index < chunk_count; ++index) {
    ChunkState& state = pool.states[index];
    auto phase = state.phase.load(std::memory_order_relaxed);
    if (phase != ChunkState::kFree ||
        !state.phase.compare_exchange_strong(phase, ChunkState::kClaimed)) {
      continue;
    }
    for (uint32_t used = pool.chunks_used;
         used <= index && !pool.chunks_used.compare_exchange_weak(used, index + 1);) {
    }
    if (index > 1 && state.is_mapped_in == 0) {
      pool.map_in(index, 1);
      state.is_mapped_in = 1;
    }
    state.tid = tid;
    quiet_call_in(pool.chunk(index)).start.store(0, std::memory_order_relaxed);
    state.committed.store(0, std::memory_order_relaxed);
    state.sequence = pool.next_sequence.fetch_add(1);
    state.phase.store(ChunkState::kWriting, std::memory_order_release);
    ++this_process->chunks_held;
    cursor = {pool.chunk(index), &state, 0, kChunkRecordBytes};
    return true;
  }
  return false;
}

void count_drop() {
  Pool* pool = this_process->pool;
  if (pool != nullptr && pool->dropped_records.fetch_add(1) % kDropsPerLook == 0 &&
      recorder_is_gone()) {
    control->close_for_good();
  }
}

void name_thread() {
  if (const OwnSystemCalls allowed; allowed) {
    char name[16] = {};
    prctl(PR_GET_NAME, name);
    define(NameRecord{.kind = NameRecord::kSystemThread, .id = this_thread.tid}, name);
  }
}

void end_thread(void* /*unused*/) {
  if (this_thread.attachment == this_process->attachment) {
    const KeepErrno keep;
    this_thread.is_writing = true;
    if (!this_thread.is_inside_collector) {
      name_thread();
    }
    release_chunk(this_thread.cursor);
    this_thread.attachment = 0;
    this_thread.is_writing = false;
  }
}

bool make_process_state() {
  void* page = mmap(nullptr, sizeof(ProcessState), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED || pthread_key_create(&thread_end_key, end_thread) != 0) {
    return false;
  }
  this_process = static_cast<ProcessState*>(page);
  // Sandboxes and kernels before 4.14 lack the advice, and there a fork handler has to do.
  return madvise(page, sizeof(ProcessState), MADV_WIPEONFORK) == 0 ||
         pthread_atfork(nullptr, nullptr, [] { new (this_process) ProcessState{}; }) == 0;
}

}  // namespace

constinit thread_local ThreadState this_thread{};
constinit ProcessState* this_process = &unattached;

Pool* attach() {
  if (this_process->attachment.load(std::memory_order_acquire) != 0 || holds_process_lock ||
      !find_recorder()) {
    return this_process->pool;
  }
  const OwnSystemCalls allowed;
  if (!allowed) {
    return nullptr;
  }
  const KeepErrno keep;
  const InsideCollector inside;
  if (this_process == &unattached && !make_process_state()) {
    switch_off("it has no memory to spare");
    return nullptr;
  }
  lock_process();
  if (this_process->attachment == 0) {
    if (open_pool(*this_process) &&
        claim_chunk(this_process->definitions, kDefinitionsTid, this_process->chunk_count)) {
      describe_process(this_process->definitions);
    }
    this_process->attachment.store(++attachments, std::memory_order_release);
  }
  unlock_process();
  return this_process->pool;
}

bool take_chunk(size_t size) {
  const OwnSystemCalls allowed;
  if (!allowed) {
    return false;
  }
  const KeepErrno keep;
  ThreadState& thread = this_thread;
  Pool* pool = size > 0 ? attach() : nullptr;
  if (pool == nullptr) {
    count_drop();
    return false;
  }
  const bool is_program_thread = !thread.is_inside_collector;
  const InsideCollector inside;
  if (thread.attachment != this_process->attachment) {
    thread.cursor = {};
    thread.has_gap = false;
    thread.attachment = this_process->attachment;
    thread.tid = syscall(SYS_gettid);
    pthread_setspecific(thread_end_key, &thread);
    if (is_program_thread) {
      name_thread();
    }
  }
  release_chunk(thread.cursor);
  const uint32_t freed = pool->chunks_freed;
  const uint32_t count = this_process->chunk_count;
  const uint32_t usable =
      std::min(count - count / kDefinitionsShare, this_process->chunks_held + kMostWaitingChunks);
  if ((thread.has_gap && freed == thread.chunks_freed_at_failure) ||
      !claim_chunk(thread.cursor, thread.tid, usable)) {
    thread.has_gap = true;
    thread.chunks_freed_at_failure = freed;
    count_drop();
    return false;
  }
  if (thread.has_gap) {
    thread.has_gap = false;
    store_record(thread.cursor.base, GapRecord{}, {});
    commit(thread.cursor, sizeof(GapRecord));
  }
  return true;
}

void wait_for_room() {
  constexpr useconds_t kPauseUs = 10'000;
  const auto is_waiting = [](const ChunkState& state) { return state.phase == ChunkState::kFull; };
  const Pool* pool = attach();
  const uint32_t most = std::min(this_process->chunk_count, kMostWaitingChunks) / 2;
  while (pool != nullptr &&
         std::count_if(pool->states, pool->states + pool->chunks_used, is_waiting) > most &&
         is_recording() && !recorder_is_gone()) {
    usleep(kPauseUs);
  }
}

DefinitionSpace::DefinitionSpace(size_t size) {
  if (!allowed_) {
    return;
  }
  const KeepErrno keep;
  if (!holds_process_lock && attach() != nullptr) {
    lock_process();
    is_locked_ = true;
    Cursor& definitions = this_process->definitions;
    if (definitions.used + size > definitions.capacity) {
      release_chunk(definitions);
      claim_chunk(definitions, kDefinitionsTid, this_process->chunk_count);
    }
    cursor = definitions.capacity != 0 ? &definitions : nullptr;
  }
  if (cursor == nullptr) {
    count_drop();
  }
}

DefinitionSpace::~DefinitionSpace() {
  if (is_locked_) {
    unlock_process();
  }
}

void tell_user(std::string_view sentence) { define(NoticeRecord{}, sentence); }

}  // namespace warpglass
