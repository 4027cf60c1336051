// Holding a thread of the program's for a limited time.
#pragma once

#include "journal/shared_memory.hpp"

namespace warpglass {

// False if `is_done` did not hold in time. It spins at first, since most such waits are brief.
bool wait_until(int64_t patience_ns, const auto& is_done) {
  constexpr int64_t kSpinningNs = 5'000'000;
  constexpr timespec kPause{0, 100'000};
  const int64_t start_ns = monotonic_now_ns();
  while (!is_done()) {
    const int64_t waited_ns = monotonic_now_ns() - start_ns;
    if (waited_ns >= patience_ns) {
      return false;
    }
    if (waited_ns > kSpinningNs) {
      syscall(SYS_nanosleep, &kPause, nullptr);
    }
  }
  return true;
}

}  // namespace warpglass
