// What the Python package calls. Its ranges and marks go through NVTX like any library's, so they
// obey --trace and can open a capture window.
#include <nvtx3/nvToolsExt.h>

#include "inject/core/guest.hpp"
#include "inject/core/recorder_link.hpp"
#include "inject/cuda/tracing.hpp"
#include "inject/nvtx/ranges.hpp"

WARPGLASS_EXPORT void warpglass_push_range(const char* name) { nvtxRangePushA(name); }
WARPGLASS_EXPORT void warpglass_pop_range() { nvtxRangePop(); }
WARPGLASS_EXPORT uint64_t warpglass_start_range(const char* name) { return nvtxRangeStartA(name); }
WARPGLASS_EXPORT void warpglass_end_range(uint64_t id) { nvtxRangeEnd(id); }
WARPGLASS_EXPORT void warpglass_mark(const char* name) { nvtxMarkA(name); }

// As cudaProfilerStart and cudaProfilerStop, but it needs no CUDA context.
WARPGLASS_EXPORT void warpglass_capture(int opens) {
  if (warpglass::find_recorder() && warpglass::setting("capture") == "cudaProfilerApi") {
    warpglass::guarded(warpglass::record_open_ranges);
    warpglass::set_capture_window(opens != 0);
  }
}
