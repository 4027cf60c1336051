#include "telemetry/cupti_calls.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "gpu/chip_metrics.hpp"
#include "gpu/counter_refusals.hpp"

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
  if (const CounterRefusal* refusal = counter_refusal(result)) {
    fail("{}. {}", refusal->reason, refusal->remedy);
  }
  if (result != CUPTI_SUCCESS) {
    fail("{} failed with CUPTI error {}. Run `warpglass doctor`.", function,
         static_cast<int>(result));
  }
}

}  // namespace warpglass
