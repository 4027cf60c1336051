// What each CUDA runtime and driver call does, known from its name so that it holds for any CUPTI
// version and for imported files. The collector traces all but the trivial ones by default.
#pragma once

#include <array>
#include <string_view>

namespace warpglass {

enum class CallCategory : unsigned char {
  kTrivial,
  kLaunch,
  kGraphLaunch,
  kCopy,
  kMemset,
  kAllocate,
  kFree,
  kDeviceWait,  // The thread waits for all work of the context.
  kStreamWait,  // The thread waits for a stream.
  kEventWait,   // The thread waits for an event.
  kEventRecord,
  kStreamOrder,  // A stream waits for an event.
  kSetUp,        // Can be slow, but issues no work: making contexts, streams, modules and graphs.
};

// As stored in `api_calls.category`.
constexpr std::array<std::string_view, 13> kCallCategoryNames = {
    "trivial",      "launch",       "graph-launch", "copy",        "memset",
    "allocate",     "free",         "device-wait",  "stream-wait", "event-wait",
    "event-record", "stream-order", "set-up"};

constexpr std::string_view name_of(CallCategory category) {
  return kCallCategoryNames[static_cast<size_t>(category)];
}

// The name as a program spells it: "cudaMemcpy_ptds_v7000" gives "cudaMemcpy".
constexpr std::string_view plain_call_name(std::string_view name) {
  name.remove_prefix(name.starts_with("__") ? 2 : 0);
  return name.substr(0, name.find('_'));
}

constexpr CallCategory categorize_cuda_call(std::string_view name) {
  struct Rule {
    std::string_view prefix;
    CallCategory category;
  };
  using enum CallCategory;
  // The first match counts. Names lack their "cuda", "cu" or, in imported files, "hip".
  constexpr Rule kRules[] = {
      {"LaunchHostFunc", kSetUp},
      {"Launch", kLaunch},
      {"ModuleLaunch", kLaunch},
      {"ExtModuleLaunch", kLaunch},
      {"ExtLaunch", kLaunch},
      {"GraphLaunch", kGraphLaunch},
      {"Memcpy", kCopy},
      {"Memset", kMemset},
      {"Malloc", kAllocate},
      {"MemAlloc", kAllocate},
      {"MemCreate", kAllocate},
      {"HostAlloc", kAllocate},
      {"HostRegister", kAllocate},
      {"MemHostAlloc", kAllocate},
      {"MemHostRegister", kAllocate},
      {"Free", kFree},
      {"MemFree", kFree},
      {"MemRelease", kFree},
      {"HostUnregister", kFree},
      {"MemHostUnregister", kFree},
      {"DeviceSynchronize", kDeviceWait},
      {"ThreadSynchronize", kDeviceWait},
      {"CtxSynchronize", kDeviceWait},
      {"StreamSynchronize", kStreamWait},
      {"EventSynchronize", kEventWait},
      {"EventRecord", kEventRecord},
      {"StreamWaitEvent", kStreamOrder},
      {"StreamWaitValue", kSetUp},
      {"StreamWriteValue", kSetUp},
      {"StreamBatchMemOp", kSetUp},
      {"StreamAddCallback", kSetUp},
      {"StreamCreate", kSetUp},
      {"StreamDestroy", kSetUp},
      {"StreamBeginCapture", kSetUp},
      {"StreamEndCapture", kSetUp},
      {"GraphInstantiate", kSetUp},
      {"GraphUpload", kSetUp},
      {"GraphExecUpdate", kSetUp},
      {"MemMap", kSetUp},
      {"MemUnmap", kSetUp},
      {"MemSetAccess", kSetUp},
      {"MemPrefetch", kSetUp},
      {"MemPoolTrimTo", kSetUp},
      {"ModuleLoad", kSetUp},
      {"ModuleUnload", kSetUp},
      {"LibraryLoad", kSetUp},
      {"LinkComplete", kSetUp},
      {"CtxCreate", kSetUp},
      {"CtxDestroy", kSetUp},
      {"DevicePrimaryCtxRetain", kSetUp},
      {"DeviceReset", kSetUp},
      {"ProfilerStart", kSetUp},
      {"ProfilerStop", kSetUp},
  };
  name.remove_prefix(name.starts_with("cuda")  ? 4
                     : name.starts_with("hip") ? 3
                     : name.starts_with("cu")  ? 2
                                               : name.size());
  for (const Rule& rule : kRules) {
    if (name.starts_with(rule.prefix)) {
      return rule.category;
    }
  }
  return kTrivial;
}

}  // namespace warpglass
