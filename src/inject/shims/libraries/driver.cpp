// The calls of CUDA's driver that `watch` sees; see inject/watch/driver_calls.hpp. They are those
// that launch, copy or wait, those that may block with a lock of the driver's, and those that
// change what a handle means.
//
// A program reaches them by linking, by dlsym or, as the runtime does whether it is static or not,
// by cuGetProcAddress.
#include <cstdio>
#include <cstring>

#include "inject/shims/library_calls.hpp"

namespace warpglass {
namespace {

constexpr int kNotInitialized = 3;
constexpr long kPerThreadStreamFlag = 2;
// The newest CUDA whose functions are known to take the arguments that the collector reads.
constexpr int kNewestKnownVersion = 13999;

// cuLaunchKernel, the longest, has five arguments on the stack.
struct StackArguments {
  std::array<Word, 5> words;
};
using Entry = Word (*)(Word, Word, Word, Word, Word, Word, StackArguments);

// The newer form has one more argument, which the older one ignores.
using GetProcAddress = int (*)(const char* name, void** address, int version, long flags,
                               void* status);

bool has_known_arguments(const CallArguments& lookup) {
  const auto get = reinterpret_cast<GetProcAddress>(const_cast<void*>(lookup.function));
  void* known = nullptr;
  return lookup.integer(2) <= kNewestKnownVersion ||
         (get(lookup.pointer<char>(0), &known, kNewestKnownVersion, lookup[3], nullptr) == 0 &&
          known == *lookup.pointer<void*>(1));
}

// The name that is asked for lacks its version and its kind of default stream. Versions take the
// arguments that we read in the same places, so only the stream must be right.
void follow_lookup(const CallArguments& lookup) {
  void*& address = *lookup.pointer<void*>(1);
  for (const char* stream : {"_ptsz", "_ptds", ""}) {
    if (*stream != '\0' && (lookup[3] & kPerThreadStreamFlag) == 0) {
      continue;
    }
    for (const char* version : {"_v2", ""}) {
      char symbol[64];
      std::snprintf(symbol, sizeof symbol, "%s%s%s", lookup.pointer<char>(0), version, stream);
      if (has_row(symbol)) {
        address = has_known_arguments(lookup) ? hand_out(symbol, address) : address;
        return;
      }
    }
  }
}

}  // namespace

constexpr const char* kDomain = "driver";
const Library kLibrary{.domain = kDomain,
                       .returns_status = true,
                       .has_rival_versions = false,
                       .absent_status = kNotInitialized};

// None of these functions takes a floating-point argument.
extern "C" Word warpglass_library_call(Word a, Word b, Word c, Word d, Word e, Word f, double,
                                       double, double, double, double, double, double, Stub stub,
                                       StackArguments stack) {
  LibraryFunction& row = stub.row();
  const std::array<Word, 6> words = {a, b, c, d, e, f};
  const CallArguments arguments{words, stack.words, stub.real(__builtin_return_address(0))};
  const bool is_watched = row.follow == nullptr && &warpglass_shim_hooks != nullptr &&
                          warpglass_shim_hooks.begin_driver_call(row.traced, arguments);
  const Word result = reinterpret_cast<Entry>(const_cast<void*>(arguments.function))(
      words[0], words[1], words[2], words[3], words[4], words[5], stack);
  if (is_watched) [[likely]] {
    warpglass_shim_hooks.end_driver_call(arguments, static_cast<int>(result));
  } else if (row.follow != nullptr && static_cast<int>(result) == 0) {
    row.follow(arguments);
  }
  return result;
}

// dlsym and each version that cuGetProcAddress is asked for may give different addresses.
#define DRIVER_ROWS(symbol, follow) \
  FOLLOW(symbol, follow) SPARE_ROW(symbol, 1, follow) SPARE_ROW(symbol, 2, follow)
#define WATCH(symbol) DRIVER_ROWS(symbol, nullptr)
#define WATCH_ASYNC(symbol) WATCH(symbol) WATCH(symbol##_ptsz)
#define WATCH_SYNC(symbol) WATCH(symbol) WATCH(symbol##_ptds)

DRIVER_ROWS(cuGetProcAddress, follow_lookup)
DRIVER_ROWS(cuGetProcAddress_v2, follow_lookup)

WATCH_ASYNC(cuLaunchKernel)
WATCH_ASYNC(cuLaunchKernelEx)
WATCH_ASYNC(cuLaunchCooperativeKernel)
WATCH_ASYNC(cuGraphLaunch)

WATCH(cuCtxSynchronize)
WATCH(cuCtxSynchronize_v2)
WATCH(cuEventSynchronize)
WATCH_ASYNC(cuStreamSynchronize)

WATCH_SYNC(cuMemcpy)
WATCH_SYNC(cuMemcpy2D_v2)
WATCH_SYNC(cuMemcpy2DUnaligned_v2)
WATCH_SYNC(cuMemcpy3D_v2)
WATCH_SYNC(cuMemcpy3DPeer)
WATCH_SYNC(cuMemcpyAtoA_v2)
WATCH_SYNC(cuMemcpyAtoD_v2)
WATCH_SYNC(cuMemcpyAtoH_v2)
WATCH_SYNC(cuMemcpyDtoA_v2)
WATCH_SYNC(cuMemcpyDtoD_v2)
WATCH_SYNC(cuMemcpyDtoH_v2)
WATCH_SYNC(cuMemcpyHtoA_v2)
WATCH_SYNC(cuMemcpyHtoD_v2)
WATCH_SYNC(cuMemcpyPeer)
WATCH_ASYNC(cuMemcpyAsync)
WATCH_ASYNC(cuMemcpy2DAsync_v2)
WATCH_ASYNC(cuMemcpy3DAsync_v2)
WATCH_ASYNC(cuMemcpy3DBatchAsync)
WATCH_ASYNC(cuMemcpy3DBatchAsync_v2)
WATCH_ASYNC(cuMemcpy3DPeerAsync)
WATCH_ASYNC(cuMemcpy3DWithAttributesAsync)
WATCH_ASYNC(cuMemcpyAtoHAsync_v2)
WATCH_ASYNC(cuMemcpyBatchAsync)
WATCH_ASYNC(cuMemcpyBatchAsync_v2)
WATCH_ASYNC(cuMemcpyDtoDAsync_v2)
WATCH_ASYNC(cuMemcpyDtoHAsync_v2)
WATCH_ASYNC(cuMemcpyHtoAAsync_v2)
WATCH_ASYNC(cuMemcpyHtoDAsync_v2)
WATCH_ASYNC(cuMemcpyPeerAsync)
WATCH_ASYNC(cuMemcpyWithAttributesAsync)

WATCH_SYNC(cuMemsetD8_v2)
WATCH_SYNC(cuMemsetD32_v2)
WATCH_SYNC(cuMemsetD2D8_v2)
WATCH_ASYNC(cuMemsetD8Async)
WATCH_ASYNC(cuMemsetD32Async)
WATCH_ASYNC(cuMemsetD2D8Async)
WATCH_ASYNC(cuStreamWaitEvent)
WATCH_ASYNC(cuLaunchHostFunc)
WATCH_ASYNC(cuMemAllocAsync)
WATCH_ASYNC(cuMemAllocFromPoolAsync)
WATCH_ASYNC(cuMemFreeAsync)
WATCH(cuMemAlloc_v2)
WATCH(cuMemAllocHost_v2)
WATCH(cuMemAllocManaged)
WATCH(cuMemAllocPitch_v2)
WATCH(cuMemHostAlloc)
WATCH(cuMemHostRegister_v2)
WATCH(cuMemHostUnregister)
WATCH(cuMemFree_v2)
WATCH(cuMemFreeHost)
WATCH(cuMemMap)
WATCH(cuMemUnmap)
WATCH(cuModuleLoad)
WATCH(cuModuleLoadData)
WATCH(cuModuleLoadDataEx)
WATCH(cuModuleLoadFatBinary)

WATCH_ASYNC(cuStreamBeginCapture)
WATCH_ASYNC(cuStreamBeginCapture_v2)
WATCH_ASYNC(cuStreamBeginCaptureToGraph)
WATCH_ASYNC(cuStreamEndCapture)
WATCH(cuModuleUnload)
WATCH(cuLibraryUnload)
WATCH(cuCtxDestroy_v2)
WATCH(cuGreenCtxDestroy)
WATCH(cuDevicePrimaryCtxRelease)
WATCH(cuDevicePrimaryCtxRelease_v2)
WATCH(cuDevicePrimaryCtxReset)
WATCH(cuDevicePrimaryCtxReset_v2)

}  // namespace warpglass
