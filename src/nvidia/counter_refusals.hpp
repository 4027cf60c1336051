// Why CUPTI may refuse hardware counters, and what the user can do about each.
#pragma once

#include <cupti_result.h>

namespace warpglass {

constexpr const char* kWithoutCounters =
    "Kernels are explained from their code instead. Counters would add hit rates, measured stalls, "
    "and what depends on loaded data.";

struct CounterRefusal {
  const char* reason;
  const char* remedy;
};

constexpr CounterRefusal kNoPermission = {"this user may not read the GPU's counters",
                                          "Run as root, give the container CAP_SYS_ADMIN, or have "
                                          "an administrator load the nvidia module "
                                          "with NVreg_RestrictProfilingToAdminUsers=0."};
constexpr CounterRefusal kCountersInUse = {
    "another program holds the GPU's counters",
    "If that is DCGM, run `dcgmi profile --pause` first and `dcgmi profile --resume` afterwards. "
    "Only one process at a time can measure on a GPU."};
constexpr CounterRefusal kSharedGpu = {
    "another program is at work on this GPU",
    "Were it to crash while counters are taken, your program would fail too. Use a GPU of your "
    "own, or accept that with --share-gpu."};
constexpr CounterRefusal kUnderMps = {
    "counters do not work under MPS",
    "Stop it with `echo quit | nvidia-cuda-mps-control`, or use a GPU that it does not serve."};
constexpr CounterRefusal kNoPerfworks = {
    "CUPTI could not start libnvperf_host and libnvperf_target",
    "Install a whole CUPTI for this driver, as `warpglass doctor` says, and name its folder in "
    "WARPGLASS_CUDA_PATH."};
constexpr CounterRefusal kUnsupportedGpu = {
    "this GPU, or the way that it is shared, offers no counters",
    "They need Turing or later, with profiling enabled on a virtual GPU and confidential computing "
    "off."};

constexpr const CounterRefusal* counter_refusal(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return &kNoPermission;
    case CUPTI_ERROR_HARDWARE_BUSY:
      return &kCountersInUse;
    case CUPTI_ERROR_NOT_INITIALIZED:
      return &kNoPerfworks;
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
    case CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_INVALID_CHIP_NAME:
      return &kUnsupportedGpu;
    default:
      return nullptr;
  }
}

}  // namespace warpglass
