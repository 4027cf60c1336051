// Saving a context's memory for a replay, and emptying L2. These throw Refusal.
#pragma once

#include <cuda.h>
#include <cupti_checkpoint.h>

#include <optional>

namespace warpglass {

// Empty for pageable memory.
std::optional<CUmemorytype> memory_type_of(CUdeviceptr address);

// A copy of all that a kernel can write: allocations, variables and pinned host memory. It lies on
// the device where there is room, and otherwise on the host.
class MemorySnapshot {
 public:
  static bool is_available();

  explicit MemorySnapshot(CUcontext context);
  MemorySnapshot(const MemorySnapshot&) = delete;
  MemorySnapshot& operator=(const MemorySnapshot&) = delete;
  ~MemorySnapshot();

  void restore();

 private:
  NV::Cupti::Checkpoint::CUpti_Checkpoint checkpoint_;
};

// Reads through a buffer several times the cache's size. Writing one would leave dirty lines, whose
// eviction would count as the measured kernel's traffic.
class CacheFlusher {
 public:
  explicit CacheFlusher(CUdevice device);

  void flush() const;

 private:
  CUfunction reader_ = nullptr;
  CUdeviceptr buffer_ = 0;
  unsigned blocks_ = 0;
};

}  // namespace warpglass
