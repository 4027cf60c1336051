#include "inject/phases/counter_turns.hpp"

#include <cerrno>
#include <csignal>
#include <iterator>

#include "inject/core/recorder_link.hpp"
#include "inject/counters/vendor_calls.hpp"

namespace warpglass {
namespace {

constinit std::atomic<int32_t>* held = nullptr;

}  // namespace

bool take_counter_turn() {
  if (control->is_sampling_gpu != 0) {
    return false;
  }
  CUdevice device = 0;
  DRIVER(cuCtxGetDevice, &device);
  // Two GPUs that fall on one place only take turns needlessly.
  std::atomic<int32_t>& holder =
      control->counter_holders[key_of(device) / 2 % std::size(control->counter_holders)];
  int32_t pid = holder;
  const bool is_free = pid == 0 || (kill(pid, 0) != 0 && errno == ESRCH);
  held = is_free && holder.compare_exchange_strong(pid, getpid()) ? &holder : nullptr;
  return held != nullptr;
}

void end_counter_turn() {
  if (held != nullptr) {
    *std::exchange(held, nullptr) = 0;
  }
}

}  // namespace warpglass
