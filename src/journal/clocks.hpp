// The system's clocks. Safe in a signal handler.
#pragma once

#include <cstdint>
#include <ctime>

namespace warpglass {

inline int64_t read_clock_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

inline int64_t monotonic_now_ns() { return read_clock_ns(CLOCK_MONOTONIC); }

}  // namespace warpglass
