// The events of NVTX's payload extension. All that describes one, its name included, is in a
// structure with a schema, which we do not read. The event itself is recorded, since a program may
// push with one of these calls and pop with a plain one.

// The extension's interface for tools is declared only along with its implementation.
#include <nvtx3/nvToolsExtPayload.h>

#include "inject/core/guest.hpp"
#include "inject/core/writing.hpp"
#include "inject/nvtx/ranges.hpp"

namespace warpglass {
namespace {

constexpr std::string_view kName = "[payload]";
constexpr RangeRecord kUnread{.payload_type = RangeRecord::kUnread};

void count_submission() {
  using namespace std::string_view_literals;
  if (is_recording()) {
    write(LossRecord{.count = 1}, "nvtx\0submissions of deferred events are not read"sv);
  }
}

void fill(const nvtxExtModuleSegment_t& segment) {
  const auto set = [&](size_t id, auto* function) {
    if (id < segment.slotCount) {
      segment.functionSlots[id] = reinterpret_cast<intptr_t>(function);
    }
  };
  // Each leaves out the arguments that it does not use, which come last.
  using Domain = const Text*;
  set(NVTX3EXT_CBID_nvtxMarkPayload, +[](Domain domain) { mark(domain, kName, kUnread); });
  set(
      NVTX3EXT_CBID_nvtxRangePushPayload,
      +[](Domain domain) { return push_range(domain, kName, kUnread); });
  set(NVTX3EXT_CBID_nvtxRangePopPayload, pop_range);
  set(
      NVTX3EXT_CBID_nvtxRangeStartPayload,
      +[](Domain domain) -> nvtxRangeId_t { return start_range(domain, kName, kUnread); });
  set(NVTX3EXT_CBID_nvtxRangeEndPayload, +[](Domain, nvtxRangeId_t id) { end_range(id); });
  set(NVTX3EXT_CBID_nvtxEventSubmit, count_submission);
  set(NVTX3EXT_CBID_nvtxEventBatchSubmit, count_submission);
}

}  // namespace

WARPGLASS_EXPORT int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t* module) {
  const KeepErrno keep;
  if (module->moduleId != NVTX_EXT_PAYLOAD_MODULEID || module->segmentsCount == 0 ||
      !find_recorder()) {
    return 0;
  }
  prepare_ranges();
  fill(module->segments[0]);
  return 1;
}

}  // namespace warpglass
