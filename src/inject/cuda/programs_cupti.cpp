#include "inject/cuda/programs_cupti.hpp"

#include <dlfcn.h>

#include "inject/core/guest.hpp"
#include "inject/core/patience.hpp"
#include "inject/core/writing.hpp"
#include "inject/cuda/cupti_library.hpp"
#include "inject/cuda/tracing.hpp"

namespace warpglass {
namespace {

// The counters serve one process at a time, and the recorder's sampler may have them.
void free_counters() {
  constexpr int64_t kPatienceNs = 3'000'000'000;
  if (control->are_counters_wanted.exchange(1) == 0 && control->is_sampling_gpu != 0) {
    tell_user("GPU metrics end early: the program reads the GPU's counters itself.");
    wait_until(kPatienceNs, [] { return control->is_sampling_gpu == 0; });
  }
}

}  // namespace

void* route_cupti_call(TracedFunction& function) {
  std::atomic_ref routed(function.interned);
  if (routed != 0) {
    return reinterpret_cast<void*>(routed.load());
  }
  if (this_thread.is_inside_collector || !find_recorder()) {
    return nullptr;
  }
  const KeepErrno keep;
  const InsideCollector inside;
  const std::string_view use = function.category;
  guarded([&] {
    if (use != "query") {
      leave_cupti_to_program();
    }
    if (use == "counters") {
      free_counters();
    }
  });
  if (cupti.is_attached) {
    routed = reinterpret_cast<uint64_t>(dlsym(cupti.handle, function.name));
  }
  return reinterpret_cast<void*>(routed.load());
}

}  // namespace warpglass
