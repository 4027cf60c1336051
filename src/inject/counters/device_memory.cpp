#include "inject/counters/device_memory.hpp"

#include <dlfcn.h>

#include "inject/core/writing.hpp"
#include "inject/counters/vendor_calls.hpp"

namespace warpglass {
namespace {
using namespace NV::Cupti::Checkpoint;

constexpr unsigned kBlockThreads = 256;
constexpr size_t kBlockBytes = kBlockThreads * 16;
constexpr size_t kCacheSizesRead = 3;
// For the profilers' own buffers.
constexpr size_t kSpareDeviceMegabytes = 1024;
constexpr size_t kSpareHostMegabytes = 4096;

constexpr const char* kReader = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry warpglass_flush_cache(.param .u64 buffer) {
  .reg .b32 %r<7>;
  .reg .b64 %a;
  ld.param.u64 %a, [buffer];
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %tid.x;
  mad.lo.u32 %r2, %r0, 256, %r1;
  mad.wide.u32 %a, %r2, 16, %a;
  ld.volatile.global.v4.u32 {%r3, %r4, %r5, %r6}, [%a];
  ret;
})";

void* checkpoints() {
  static void* const library = setting("checkpoint").empty()
                                   ? nullptr
                                   : dlopen(std::string(setting("checkpoint")).c_str(), RTLD_NOW);
  return library;
}

#define CHECKPOINT(name) check(WARPGLASS_FUNCTION(checkpoints(), name)(&checkpoint_), #name)

}  // namespace

bool MemorySnapshot::is_available() { return checkpoints() != nullptr; }

MemorySnapshot::MemorySnapshot(CUcontext context)
    : checkpoint_{.structSize = CUpti_Checkpoint_STRUCT_SIZE,
                  .ctx = context,
                  .reserveDeviceMB = kSpareDeviceMegabytes,
                  .reserveHostMB = kSpareHostMegabytes} {
  CHECKPOINT(cuptiCheckpointSave);
}

MemorySnapshot::~MemorySnapshot() {
  attempt([&] { CHECKPOINT(cuptiCheckpointFree); });
}

void MemorySnapshot::restore() {
  try {
    CHECKPOINT(cuptiCheckpointRestore);
  } catch (const Refusal& refusal) {
    tell_user(
        "The program's results may be wrong, because memory could not be restored after a "
        "replay: " +
        refusal.reason + ". Use --replay-mode spread.");
    throw;
  }
}

CacheFlusher::CacheFlusher(CUdevice device) {
  int cache_bytes = 0;
  CUmodule module = nullptr;
  DRIVER(cuDeviceGetAttribute, &cache_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device);
  blocks_ = kCacheSizesRead * cache_bytes / kBlockBytes;
  DRIVER(cuMemAlloc, &buffer_, blocks_ * kBlockBytes);
  DRIVER(cuModuleLoadData, &module, kReader);
  DRIVER(cuModuleGetFunction, &reader_, module, "warpglass_flush_cache");
}

void CacheFlusher::flush() const {
  CUdeviceptr buffer = buffer_;
  void* parameters[] = {&buffer};
  DRIVER(cuLaunchKernel, reader_, blocks_, 1, 1, kBlockThreads, 1, 1, 0, nullptr, parameters,
         nullptr);
  DRIVER(cuCtxSynchronize);
}

std::optional<CUmemorytype> memory_type_of(CUdeviceptr address) {
  CUmemorytype type = CU_MEMORYTYPE_HOST;
  return TRY_DRIVER(cuPointerGetAttribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) ==
                 CUDA_SUCCESS
             ? std::optional(type)
             : std::nullopt;
}

}  // namespace warpglass
