// Linked into every sanitized program.
#include <dlfcn.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

// Some tests clear the environment, and so the options come from a file.
const char* __asan_default_options() { return "include_if_exists=" OPTIONS_FILE; }
const char* __ubsan_default_options() { return __asan_default_options(); }
const char* __tsan_default_options() { return __asan_default_options(); }

void* __interceptor_dlopen(const char* file, int mode);

// CUPTI opens libnvperf_host with RTLD_DEEPBIND, and a sanitizer ends a process that does so, since
// the library would then bypass its allocator.
void* dlopen(const char* file, int mode) noexcept {
  return __interceptor_dlopen(file, mode & ~RTLD_DEEPBIND);
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
