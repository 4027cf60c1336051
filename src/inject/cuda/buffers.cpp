#include "inject/cuda/buffers.hpp"

#include <sys/mman.h>

#include <mutex>
#include <new>

#include "inject/core/guest.hpp"
#include "inject/core/writing.hpp"
#include "inject/cuda/activities.hpp"
#include "inject/cuda/cupti_library.hpp"

namespace warpglass {
namespace {

// Each change of buffer costs the launching thread some microseconds. Only touched pages count as
// memory, so a thread that launches little pays little for a large one.
constexpr size_t kBufferBytes = 2 << 20;
// Used again, a buffer costs the program no page faults.
constexpr size_t kMostSpareBuffers = 24;

struct Buffer {
  Buffer* next;
  // A flush retires the buffer in use, so CUPTI adds no record to one that has seen a flush.
  int flushes_seen;
  size_t read_bytes;

  uint8_t* records() { return reinterpret_cast<uint8_t*>(this) + kHeaderBytes; }
  static constexpr size_t kHeaderBytes = 64;
  static constexpr size_t kCapacity = kBufferBytes - kHeaderBytes;
};

// Guards the two lists, and is held only for moments, since launching threads take it.
constinit std::mutex lists;
// Held while records are read, so that none is read twice.
constinit std::mutex reading;
constinit Buffer* lent = nullptr;
constinit Buffer* spare = nullptr;
constinit size_t spare_count = 0;

void lend(uint8_t** records, size_t* size, size_t* most_records) {
  const KeepErrno keep;
  const InsideCollector inside;
  const std::lock_guard lock(lists);
  void* memory = spare;
  if (spare != nullptr) {
    spare = spare->next;
    --spare_count;
  } else {
    memory =
        mmap(nullptr, kBufferBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    // A huge page would make all of it count at the first touch.
    madvise(memory, kBufferBytes, MADV_NOHUGEPAGE);
  }
  // With no buffer, CUPTI drops records and counts them.
  const bool has_memory = memory != MAP_FAILED;
  lent = has_memory ? new (memory) Buffer{.next = lent} : lent;
  *records = has_memory ? lent->records() : nullptr;
  *size = has_memory ? Buffer::kCapacity : 0;
  *most_records = 0;
}

// Records from `read_bytes` on, up to the end or, if `only_finished`, the first unfinished one.
void read_records(Buffer& buffer, size_t used, bool only_finished) {
  CUpti_Activity* activity = nullptr;
  while (used > 0 &&
         cupti.ActivityGetNextRecord(buffer.records(), used, &activity) == CUPTI_SUCCESS) {
    const size_t offset = reinterpret_cast<uint8_t*>(activity) - buffer.records();
    if (only_finished && !is_finished(*activity)) {
      return;
    }
    if (offset >= buffer.read_bytes) {
      record_activity(*activity);
      buffer.read_bytes = offset + 1;
    }
  }
}

// Points to null for memory that is not ours. Hold `lists`.
Buffer** link_to(const uint8_t* records) {
  Buffer** link = &lent;
  while (*link != nullptr && (*link)->records() != records) {
    link = &(*link)->next;
  }
  return link;
}

void promise_zeroed_buffers(uint8_t are_zeroed) {
  size_t size = sizeof are_zeroed;
  cupti.ActivitySetAttribute(CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &are_zeroed);
}

void take_back(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* records, size_t /*size*/,
               size_t used) {
  const KeepErrno keep;
  const InsideCollector inside;
  const std::lock_guard read_lock(reading);
  std::unique_lock lock(lists);
  // Another client of this CUPTI may have lent it, before we took its place.
  Buffer* buffer = *link_to(records);
  lock.unlock();
  if (buffer == nullptr) {
    return;
  }
  guarded([&] { read_records(*buffer, used, false); });
  std::memset(records, 0, used);
  lock.lock();
  *link_to(records) = buffer->next;
  if (spare_count < kMostSpareBuffers) {
    buffer->next = spare;
    spare = buffer;
    ++spare_count;
  } else {
    lock.unlock();
    munmap(buffer, kBufferBytes);
  }
}

}  // namespace

CUptiResult lend_buffers() {
  promise_zeroed_buffers(1);
  return cupti.ActivityRegisterCallbacks(lend, take_back);
}

void stop_lending_buffers() { promise_zeroed_buffers(0); }

bool has_buffers_out() {
  const std::lock_guard lock(lists);
  return lent != nullptr;
}

void read_held_buffers() {
  const std::lock_guard read_lock(reading);
  std::unique_lock lock(lists);
  Buffer* buffer = lent;
  lock.unlock();
  // While `reading` is held, the list changes only at its head.
  for (; buffer != nullptr; buffer = buffer->next) {
    if (buffer->flushes_seen++ > 0) {
      read_records(*buffer, Buffer::kCapacity, true);
    }
  }
}

}  // namespace warpglass
