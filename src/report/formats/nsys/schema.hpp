// The numbers that an nsys SQLite export uses, for the importer and the exporter.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "nvidia/memory_kinds.hpp"

namespace warpglass::nsys {

// A globalTid holds the tid in bits 0 to 23, the pid in bits 24 to 47, and the machine above.
constexpr int kIdBits = 24;
constexpr int64_t kIdMask = (int64_t{1} << kIdBits) - 1;
constexpr int64_t pid_of(int64_t global_id) { return global_id >> kIdBits & kIdMask; }
constexpr int64_t tid_of(int64_t global_id) { return global_id & kIdMask; }

constexpr auto kStreamKinds =
    std::to_array<std::string_view>({"", "blocking", "non-blocking", "default"});

// NVTX_EVENTS.eventType. The imported kinds come from text files merged into a recording.
enum NvtxType : int64_t {
  kCategory = 33,
  kMark = 34,
  kThreadName = 39,
  kPushPop = 59,
  kStartEnd = 60,
  kImportedMark = 65,
  kImportedPushPop = 70,
  kImportedStartEnd = 71,
  kDomain = 75,
};

// CUPTI_ACTIVITY_KIND_RUNTIME.eventClass of a row that repeats a call to give its stack.
constexpr int64_t kBacktraceClass = 67;

// CUPTI_ACTIVITY_KIND_SYNCHRONIZATION's streamId or eventId where there is none.
constexpr int64_t kNoId = 0xFFFFFFFF;

}  // namespace warpglass::nsys
