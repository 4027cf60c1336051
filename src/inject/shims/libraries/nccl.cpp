// NCCL. A message's size is the call's count times the size of its type.
#include <array>

#include "inject/shims/library_calls.hpp"

namespace warpglass {

static int64_t message_bytes(long count, long type, const void* /*function*/) {
  // By ncclDataType_t: integers of 8, 32 and 64 bits, half, float, double, bfloat16, two of 8 bits.
  constexpr std::array<int64_t, 12> kTypeBytes = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};
  const auto index = static_cast<uint32_t>(type);
  return index < kTypeBytes.size() ? count * kTypeBytes[index] : kNoValue;
}

constexpr const char* kDomain = "nccl";
const Library kLibrary{kDomain, true, true, message_bytes};

TRACE(ncclCommInitRank, "set-up")
TRACE(ncclCommInitRankConfig, "set-up")
TRACE(ncclCommInitRankScalable, "set-up")
TRACE(ncclCommInitAll, "set-up")
TRACE(ncclCommSplit, "set-up")
TRACE(ncclCommFinalize, "set-up")
TRACE(ncclCommDestroy, "set-up")
TRACE(ncclCommAbort, "set-up")

TRACE(ncclGroupStart, "group")
TRACE(ncclGroupEnd, "group")

TRACE_MESSAGE(ncclAllReduce, "collective", 2, 3)
TRACE_MESSAGE(ncclBroadcast, "collective", 2, 3)
TRACE_MESSAGE(ncclBcast, "collective", 1, 2)
TRACE_MESSAGE(ncclReduce, "collective", 2, 3)
TRACE_MESSAGE(ncclAllGather, "collective", 2, 3)
TRACE_MESSAGE(ncclReduceScatter, "collective", 2, 3)
TRACE_MESSAGE(ncclAlltoAll, "collective", 2, 3)
TRACE_MESSAGE(ncclGather, "collective", 2, 3)
TRACE_MESSAGE(ncclScatter, "collective", 2, 3)

TRACE_MESSAGE(ncclSend, "message", 1, 2)
TRACE_MESSAGE(ncclRecv, "message", 1, 2)

}  // namespace warpglass
