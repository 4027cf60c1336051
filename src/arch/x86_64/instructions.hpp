// Single instructions that C++ has no word for.
#pragma once

#include <cstdint>

namespace warpglass {

inline uint64_t read_cycle_counter() { return __builtin_ia32_rdtsc(); }

inline void pause_in_spin() { __builtin_ia32_pause(); }

inline void prefetch_ahead_for_write(const char* at) { asm("prefetchw 512(%0)" : : "r"(at)); }

// Returns the kernel's result, which is minus the error number on failure.
inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f) {
  asm volatile("mov %4, %%r10; mov %5, %%r8; mov %6, %%r9; syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "g"(d), "g"(e), "g"(f)
               : "r8", "r9", "r10", "rcx", "r11", "memory");
  return number;
}

}  // namespace warpglass
