// A library for the sanitized collector. The sanitizer looks for this function of the dynamic
// loader only in the objects after its own, and crashes in a plain program that has the loader
// before it.
#include <dlfcn.h>

#include <cstddef>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void _dl_get_tls_static_info(size_t* size,
                                                                       size_t* alignment) {
  void* loaders = dlvsym(RTLD_DEFAULT, "_dl_get_tls_static_info", "GLIBC_PRIVATE");
  reinterpret_cast<void (*)(size_t*, size_t*)>(loaders)(size, alignment);
}
