#include "inject/host/call_stacks.hpp"

#include "inject/core/guest.hpp"
#include "inject/cuda/calls.hpp"
#include "inject/host/host_settings.hpp"

namespace warpglass {
namespace {

constinit thread_local Ticks cuda_call_start = 0;

Ticks threshold_of(CallCategory category) {
  return host_settings.cuda_thresholds[static_cast<size_t>(category)];
}

// A wait may never end, so its stack is taken first. Any other call's is taken last, when the GPU
// already has the work.
bool is_taken_first(CallCategory category) {
  const bool is_wait =
      category >= CallCategory::kDeviceWait && category <= CallCategory::kEventWait;
  return is_wait && (threshold_of(category) == 0 || threshold_of(category) == kNever);
}

void on_cuda_call_entered(CallCategory category) {
  if (is_taken_first(category)) {
    record_call_stack(threshold_of(category) == 0);
  } else if (threshold_of(category) != 0 && threshold_of(category) != kNever) {
    cuda_call_start = now();
  }
}

void on_cuda_call_leaving(CallCategory category) {
  const Ticks threshold = threshold_of(category);
  if (!is_taken_first(category)) {
    record_call_stack(threshold == 0 ||
                      (threshold != kNever && now() - cuda_call_start >= threshold));
  }
}

}  // namespace

void record_call_stack(bool with_native) {
  if (!with_native && !host_settings.python_at_cuda_calls) {
    return;
  }
  const KeepErrno keep;
  const InsideCollector inside;
  const Ticks start = now();
  if (const StackKey stack = capture_stack({with_native, host_settings.python_at_cuda_calls})) {
    write(CallStackRecord{.cost_ticks = static_cast<uint32_t>(now() - start), .stack = stack});
  }
}

void take_stacks_at_cuda_calls() {
  if (host_settings.native_at_library_calls || host_settings.python_at_cuda_calls) {
    cuda_call_observer = {on_cuda_call_entered, on_cuda_call_leaving};
  }
}

}  // namespace warpglass
