#include "telemetry/cupti_calls.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "gpu/chip_metrics.hpp"

namespace warpglass {
namespace {

void* load() {
  const CounterLibraries& libraries = counter_libraries();
  void* library = nullptr;
  // CUPTI finds the first two by name, once they are loaded.
  for (const Path& path : {libraries.host, libraries.target, libraries.cupti}) {
    library = dlopen(path.c_str(), RTLD_NOW);
    if (library == nullptr) {
      fail("cannot load {}. Name a working CUPTI's folder in WARPGLASS_CUDA_PATH.", dlerror());
    }
  }
  return library;
}

}  // namespace

CUptiResult try_cupti(const char* function, void* parameters) {
  static void* const library = load();
  const auto call = reinterpret_cast<CUptiResult (*)(void*)>(dlsym(library, function));
  if (call == nullptr) {
    fail("{} is too old for it. Install CUPTI 13.1.", counter_libraries().cupti.string());
  }
  return call(parameters);
}

void check_cupti(const char* function, CUptiResult result) {
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) {
    fail(
        "this user may not read the GPU's counters. Run as root (in a container, with --cap-add "
        "SYS_ADMIN), or load the driver with NVreg_RestrictProfilingToAdminUsers=0.");
  }
  if (result == CUPTI_ERROR_HARDWARE_BUSY) {
    fail(
        "another tool holds the GPU's counters, such as DCGM or another recording. End it, or "
        "pause DCGM with `dcgmi profile --pause`.");
  }
  if (result != CUPTI_SUCCESS) {
    fail("{} failed with CUPTI error {}. Run `warpglass doctor`.", function,
         static_cast<int>(result));
  }
}

}  // namespace warpglass
