#include "collector/counters/pinned_memory.hpp"

#include <algorithm>
#include <atomic>
#include <string_view>

#include "collector/guest.hpp"
#include "collector/recorder_link.hpp"
#include "collector/wrapped_libc.hpp"

namespace warpglass {
namespace {

// Frameworks have threads and pin a few bytes to read results back, which no other thread fills.
constexpr size_t kReadbackBytes = 4096;

constinit std::atomic<size_t> pinned_bytes;
constinit std::atomic<bool> has_own_threads;
constinit std::atomic<bool> has_launched;
constinit thread_local size_t pinned_here = 0;
constinit std::atomic<size_t> pinned_by_launcher;
constinit thread_local bool is_launcher = false;

// CUDA, CUPTI and the collector start threads in every program.
bool is_programs_own(void* function) {
  constexpr std::string_view kOthers[] = {"/libcuda.so", "/libcupti",      "/libnvperf",
                                          "/libnvidia-", "/libcheckpoint", "/libwarpglass_"};
  Dl_info place{};
  const std::string_view file = dladdr(function, &place) != 0 ? place.dli_fname : "";
  return std::ranges::none_of(
      kOthers, [&](std::string_view name) { return file.find(name) != std::string_view::npos; });
}

void note_thread(void* function) {
  const KeepErrno keep;
  if (!has_own_threads && find_recorder() && !setting("replay_mode").empty() &&
      is_programs_own(function)) {
    has_own_threads = true;
  }
}

}  // namespace

void note_pinning(size_t bytes) {
  pinned_here += bytes;
  pinned_by_launcher += is_launcher ? bytes : 0;
  pinned_bytes += bytes;
}

void note_launch() {
  if (!has_launched && !has_launched.exchange(true)) {
    is_launcher = true;
    pinned_by_launcher = pinned_here;
  }
}

bool may_other_thread_write_pinned_memory() {
  return pinned_bytes > pinned_by_launcher || (has_own_threads && pinned_bytes > kReadbackBytes);
}

}  // namespace warpglass

WARPGLASS_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                    void* (*function)(void*), void* argument) noexcept {
  warpglass::note_thread(reinterpret_cast<void*>(function));
  return warpglass::libc().pthread_create(thread, attributes, function, argument);
}
