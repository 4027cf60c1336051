// How an I/O call that hangs gets into the report. Announcing every call would slow the quick ones,
// so a thread only notes such a call in the last bytes of its chunk, and wipes the note on return.
// The recorder announces one that it finds there twice.
#pragma once

#include "journal/shared_memory.hpp"

namespace warpglass {

struct QuietCall {
  std::atomic<Ticks> start;  // 0 outside a call.
  std::atomic<uint32_t> function;
};

constexpr size_t kChunkRecordBytes = kChunkBytes - sizeof(QuietCall);

inline QuietCall& quiet_call_in(char* chunk) {
  return *reinterpret_cast<QuietCall*>(chunk + kChunkRecordBytes);
}

}  // namespace warpglass
