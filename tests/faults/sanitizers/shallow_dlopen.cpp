// Linked into every sanitized program. CUPTI opens libnvperf_host with RTLD_DEEPBIND, and a
// sanitizer ends a process that does so, since the library would then bypass its allocator.
#include <dlfcn.h>

extern "C" {

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
void* __interceptor_dlopen(const char* file, int mode);

[[gnu::visibility("default")]] void* dlopen(const char* file, int mode) noexcept {
  return __interceptor_dlopen(file, mode & ~RTLD_DEEPBIND);
}
}
