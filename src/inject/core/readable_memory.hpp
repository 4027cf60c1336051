// Trying an address of the program's through the kernel, which fails where we would crash.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "inject/core/sandbox.hpp"

namespace warpglass {

constexpr uint64_t kPageBytes = 4096;

// Changes errno. With a bad command this system call does nothing, but it reads its argument first.
inline bool is_readable_page(uint64_t page) {
  const OwnSystemCalls allowed;
  return allowed && page != 0 &&
         syscall(SYS_rt_sigprocmask, -1, page, nullptr, sizeof(uint64_t)) != 0 && errno == EINVAL;
}

}  // namespace warpglass
