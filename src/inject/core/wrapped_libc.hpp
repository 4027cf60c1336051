// The functions of libc that the collector stands in front of.
#pragma once

#include <dlfcn.h>
#include <spawn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace warpglass {

#define WARPGLASS_WRAPPED_FUNCTIONS(X) \
  X(dlclose)                           \
  X(execve)                            \
  X(execvpe) X(fexecve) X(popen) X(posix_spawn) X(posix_spawnp) X(system)

struct WrappedLibc {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name
#define WARPGLASS_DECLARE(name) decltype(&::name) name;
  WARPGLASS_WRAPPED_FUNCTIONS(WARPGLASS_DECLARE)
#undef WARPGLASS_DECLARE
};

// All are looked up at load. Later, dlsym would clear a dlerror() that the program has yet to read,
// and it is not safe in the child of a fork.
const WrappedLibc& libc();

}  // namespace warpglass
