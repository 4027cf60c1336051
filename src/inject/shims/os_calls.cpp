// Times the calls to libc in which a thread can wait (-t osrt).
//
// All of them take at most six integers or pointers and return one, so a single signature passes
// any of them through unchanged, the variadic ones too.
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <string_view>
#include <utility>

#include "arch/plain_dlsym.hpp"
#include "inject/shims/hooks.hpp"

namespace warpglass {
namespace {

using Word = long;
using Entry = Word (*)(Word, Word, Word, Word, Word, Word);

// Smaller blocks come from an allocator's free lists in less time than reading the clock takes.
constexpr size_t kSmallestTimedBlock = 64 << 10;

struct alignas(64) LibcFunction {
  const char* symbol;
  const char* version;
  TracedFunction traced;
  std::atomic<Entry> real = nullptr;
};

thread_local bool is_resolving = false;

Word missing(Word, Word, Word, Word, Word, Word) {
  errno = ENOSYS;
  return -1;
}

[[gnu::noinline, gnu::cold]] Entry resolve(LibcFunction& function) {
  const int saved_errno = errno;
  const bool was_resolving = is_resolving;
  is_resolving = true;
  void* address = plain_dlsym(RTLD_NEXT, function.symbol);
  if (function.version != nullptr) {
    // As the loader does, prefer a library before libc that has no versions, such as a sanitizer's.
    void* versioned = dlvsym(RTLD_NEXT, function.symbol, function.version);
    Dl_info first{};
    Dl_info libc{};
    const bool is_interposed = dladdr(address, &first) != 0 && dladdr(versioned, &libc) != 0 &&
                               first.dli_fbase != libc.dli_fbase;
    address = is_interposed ? address : versioned;
  }
  if (address == nullptr) {
    dlerror();
  }
  is_resolving = was_resolving;
  errno = saved_errno;
  return function.real = address != nullptr ? reinterpret_cast<Entry>(address) : missing;
}

[[gnu::always_inline]] inline Entry real(LibcFunction& function) {
  const Entry entry = function.real.load(std::memory_order_relaxed);
  return entry != nullptr ? entry : resolve(function);
}

// What a call's record holds beside its times.
enum Outcome { kStatus, kByteCount, kAddress };

[[gnu::always_inline]] inline Word timed(LibcFunction& function, Outcome outcome, int64_t bytes,
                                         Word a, Word b, Word c, Word d, Word e, Word f) {
  const Entry entry = real(function);
  OsCall call{&function.traced, reinterpret_cast<const void*>(a)};
  if (&warpglass_shim_hooks == nullptr || !warpglass_shim_hooks.begin_os_call(call)) {
    return entry(a, b, c, d, e, f);
  }
  const Word result = entry(a, b, c, d, e, f);
  warpglass_shim_hooks.end_os_call(call, outcome == kAddress ? kNoValue : static_cast<int>(result),
                                   outcome == kByteCount && result >= 0 ? result : bytes);
  return result;
}

#define ARGUMENTS a, b, c, d, e, f
#define PARAMETERS Word a, Word b, Word c, Word d, Word e, Word f

#define DECLARE(symbol, name, category, version)                                             \
  [[gnu::section("libc_functions"), gnu::used]] static constinit LibcFunction libc_##symbol{ \
      #symbol, version, {"os", #name, category}};

// The label gives it libc's name without a clash with libc's declaration.
#define DEFINE(symbol)                                                      \
  extern "C" WARPGLASS_VISIBLE Word shim_##symbol(PARAMETERS) asm(#symbol); \
  Word shim_##symbol(PARAMETERS)

// `symbol` is what compilers turn `name` into for large files or fortified builds.
#define VARIANT(symbol, name, category, outcome) \
  DECLARE(symbol, name, category, nullptr)       \
  DEFINE(symbol) { return timed(libc_##symbol, outcome, kNoValue, ARGUMENTS); }

#define CALL(name, category, outcome) VARIANT(name, name, category, outcome)

#define CONDITION(name)                      \
  DECLARE(name, name, "wait", "GLIBC_2.3.2") \
  DEFINE(name) { return timed(libc_##name, kStatus, kNoValue, ARGUMENTS); }

// Added in glibc 2.30. A program that looks for one of these by name must not find ours where its
// libc has none. So ours answer only to the versions that a linker asks for, which hides them from
// dlsym and from weak references, and `withdraw` hides them from dlvsym.
#define SINCE_2_30(name, category)                                                          \
  DECLARE(name, name, category, nullptr)                                                    \
  extern "C" WARPGLASS_VISIBLE Word shim_##name(PARAMETERS) asm(#name ".part.0");           \
  Word shim_##name(PARAMETERS) { return timed(libc_##name, kStatus, kNoValue, ARGUMENTS); } \
  asm(".symver " #name ".part.0, " #name                                                    \
      "@GLIBC_2.30\n"                                                                       \
      ".symver " #name ".part.0, " #name "@GLIBC_2.34");

// glibc's trylock keeps hold of a robust mutex that cannot be recovered, so those are never tried.
inline bool is_robust(Word mutex) {
  constexpr int kRobust = 16;
  return (reinterpret_cast<const pthread_mutex_t*>(mutex)->__data.__kind & kRobust) != 0;
}

// A framework takes locks and memory thousands of times a step, so those usual paths are short and
// lie together. The timed ones have the label that a compiler would give them, so that stacks show
// them under libc's name.
//
// A lock that is free is taken by `attempt`, with no look at the clock.
#define LOCK(name, attempt, may_try)                                    \
  DECLARE(name, name, "lock", nullptr)                                  \
  [[gnu::noipa]] static Word timed_##name(Word a) asm(#name ".part.0"); \
  static Word timed_##name(Word a) {                                    \
    return timed(libc_##name, kStatus, kNoValue, a, 0, 0, 0, 0, 0);     \
  }                                                                     \
  extern "C" WARPGLASS_VISIBLE Word shim_##name(Word a) asm(#name);     \
  [[gnu::hot]] Word shim_##name(Word a) {                               \
    if ((may_try) && try_lock(libc_##attempt, a)) [[likely]] {          \
      return 0;                                                         \
    }                                                                   \
    return timed_##name(a);                                             \
  }

[[gnu::always_inline]] inline bool try_lock(LibcFunction& attempt, Word lock) {
  return reinterpret_cast<int (*)(Word)>(reinterpret_cast<void (*)()>(real(attempt)))(lock) == 0;
}

// The usual path is a comparison and a jump.
#define MEMORY(name, size)                                                                \
  DECLARE(name, name, "memory", nullptr)                                                  \
  [[gnu::noipa]] static Word timed_##name(PARAMETERS) asm(#name ".part.0");               \
  static Word timed_##name(PARAMETERS) { return allocate(libc_##name, size, ARGUMENTS); } \
  extern "C" WARPGLASS_VISIBLE Word shim_##name(PARAMETERS) asm(#name);                   \
  [[gnu::hot]] Word shim_##name(PARAMETERS) {                                             \
    const Entry entry = libc_##name.real.load(std::memory_order_relaxed);                 \
    if (entry != nullptr && static_cast<size_t>(size) < kSmallestTimedBlock) [[likely]] { \
      return entry(ARGUMENTS);                                                            \
    }                                                                                     \
    return timed_##name(ARGUMENTS);                                                       \
  }

[[gnu::always_inline]] inline Word allocate(LibcFunction& function, size_t size, PARAMETERS) {
  // dlsym frees the last error's text, which then leaks. Before glibc 2.34 it also calls calloc,
  // and copes with getting nothing.
  if (is_resolving && function.real == nullptr &&
      (std::string_view(function.symbol) == "free" ||
       std::string_view(function.symbol) == "calloc")) {
    return 0;
  }
  return size < kSmallestTimedBlock
             ? real(function)(ARGUMENTS)
             : timed(function, kAddress, static_cast<int64_t>(size), ARGUMENTS);
}

bool uses_glibc_allocator = false;

// glibc keeps it in the word before the block. Another allocator's frees are not timed.
[[gnu::always_inline]] inline size_t size_of_block(Word block) {
  if (uses_glibc_allocator && block != 0) [[likely]] {
    return reinterpret_cast<const size_t*>(block)[-1] & ~size_t{7};
  }
  return 0;
}

}  // namespace

DECLARE(pthread_mutex_trylock, , "", nullptr)
DECLARE(pthread_rwlock_tryrdlock, , "", nullptr)
DECLARE(pthread_rwlock_trywrlock, , "", nullptr)
LOCK(pthread_mutex_lock, pthread_mutex_trylock, !is_robust(a))
LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, true)
LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, true)
CALL(pthread_mutex_timedlock, "lock", kStatus)
SINCE_2_30(pthread_mutex_clocklock, "lock")
CALL(pthread_rwlock_timedrdlock, "lock", kStatus)
CALL(pthread_rwlock_timedwrlock, "lock", kStatus)
CALL(flock, "lock", kStatus)
CALL(lockf, "lock", kStatus)

CONDITION(pthread_cond_wait)
CONDITION(pthread_cond_timedwait)
SINCE_2_30(pthread_cond_clockwait, "wait")
CALL(pthread_barrier_wait, "wait", kStatus)
CALL(pthread_join, "wait", kStatus)
CALL(pthread_timedjoin_np, "wait", kStatus)
CALL(sem_wait, "wait", kStatus)
CALL(sem_timedwait, "wait", kStatus)
SINCE_2_30(sem_clockwait, "wait")
CALL(wait, "wait", kStatus)
CALL(waitpid, "wait", kStatus)
CALL(waitid, "wait", kStatus)
CALL(wait3, "wait", kStatus)
CALL(wait4, "wait", kStatus)
CALL(system, "wait", kStatus)
CALL(sigwait, "wait", kStatus)
CALL(sigwaitinfo, "wait", kStatus)
CALL(sigtimedwait, "wait", kStatus)
CALL(sigsuspend, "wait", kStatus)

CALL(sleep, "sleep", kStatus)
CALL(usleep, "sleep", kStatus)
CALL(nanosleep, "sleep", kStatus)
CALL(clock_nanosleep, "sleep", kStatus)
CALL(pause, "sleep", kStatus)

CALL(poll, "poll", kStatus)
CALL(ppoll, "poll", kStatus)
CALL(select, "poll", kStatus)
CALL(pselect, "poll", kStatus)
CALL(epoll_wait, "poll", kStatus)
CALL(epoll_pwait, "poll", kStatus)
VARIANT(__poll_chk, poll, "poll", kStatus)

CALL(open, "file", kStatus)
CALL(openat, "file", kStatus)
CALL(close, "file", kStatus)
CALL(read, "file", kByteCount)
CALL(write, "file", kByteCount)
CALL(pread, "file", kByteCount)
CALL(pwrite, "file", kByteCount)
CALL(readv, "file", kByteCount)
CALL(writev, "file", kByteCount)
CALL(preadv, "file", kByteCount)
CALL(pwritev, "file", kByteCount)
CALL(sendfile, "file", kByteCount)
CALL(fsync, "file", kStatus)
CALL(fdatasync, "file", kStatus)
CALL(msync, "file", kStatus)
CALL(fopen, "file", kAddress)
CALL(fclose, "file", kStatus)
CALL(fread, "file", kStatus)
CALL(fwrite, "file", kStatus)
CALL(fgets, "file", kAddress)
CALL(fflush, "file", kStatus)
VARIANT(open64, open, "file", kStatus)
VARIANT(__open_2, open, "file", kStatus)
VARIANT(__open64_2, open, "file", kStatus)
VARIANT(openat64, openat, "file", kStatus)
VARIANT(__read_chk, read, "file", kByteCount)
VARIANT(pread64, pread, "file", kByteCount)
VARIANT(__pread_chk, pread, "file", kByteCount)
VARIANT(__pread64_chk, pread, "file", kByteCount)
VARIANT(pwrite64, pwrite, "file", kByteCount)
VARIANT(preadv64, preadv, "file", kByteCount)
VARIANT(pwritev64, pwritev, "file", kByteCount)
VARIANT(sendfile64, sendfile, "file", kByteCount)
VARIANT(fopen64, fopen, "file", kAddress)
VARIANT(__fread_chk, fread, "file", kStatus)
VARIANT(__fgets_chk, fgets, "file", kAddress)

CALL(accept, "socket", kStatus)
CALL(accept4, "socket", kStatus)
CALL(connect, "socket", kStatus)
CALL(getaddrinfo, "socket", kStatus)
CALL(recv, "socket", kByteCount)
CALL(recvfrom, "socket", kByteCount)
CALL(recvmsg, "socket", kByteCount)
CALL(send, "socket", kByteCount)
CALL(sendto, "socket", kByteCount)
CALL(sendmsg, "socket", kByteCount)
VARIANT(__recv_chk, recv, "socket", kByteCount)
VARIANT(__recvfrom_chk, recvfrom, "socket", kByteCount)

CALL(ioctl, "device", kStatus)

MEMORY(malloc, a)
MEMORY(realloc, b)
MEMORY(aligned_alloc, b)
MEMORY(memalign, b)
MEMORY(posix_memalign, c)
MEMORY(mmap, b)
MEMORY(mmap64, b)
MEMORY(munmap, b)
MEMORY(calloc, static_cast<size_t>(a) * b)
MEMORY(free, size_of_block(a))

// std::future, std::atomic::wait and Abseil wait through syscall(), which has a seventh argument.
DECLARE(syscall, futex, "wait", nullptr)
extern "C" WARPGLASS_VISIBLE Word shim_syscall(Word number, PARAMETERS) asm("syscall");
Word shim_syscall(Word number, PARAMETERS) {
  const auto entry =
      reinterpret_cast<Word (*)(Word, ...)>(reinterpret_cast<void (*)()>(real(libc_syscall)));
  const Word operation = b & FUTEX_CMD_MASK & 0xff;
  OsCall call{&libc_syscall.traced, nullptr};
  if (number != SYS_futex || (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) ||
      &warpglass_shim_hooks == nullptr || !warpglass_shim_hooks.begin_os_call(call)) {
    return entry(number, ARGUMENTS);
  }
  const Word result = entry(number, ARGUMENTS);
  warpglass_shim_hooks.end_os_call(call, result, kNoValue);
  return result;
}

// Takes a function out of this library's symbol table, where the loader passes over an entry with
// no address. The table's pages hold no code.
static void withdraw(Entry shim) {
  constexpr uintptr_t kPageBytes = 4096;
  Dl_info place{};
  void* entry = nullptr;
  while (dladdr1(reinterpret_cast<void*>(shim), &place, &entry, RTLD_DL_SYMENT) != 0 &&
         place.dli_saddr == reinterpret_cast<void*>(shim)) {
    Elf64_Addr& address = static_cast<Elf64_Sym*>(entry)->st_value;
    auto* page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(&address) & -kPageBytes);
    if (mprotect(page, kPageBytes, PROT_READ | PROT_WRITE) != 0) {
      return;
    }
    address = 0;
    mprotect(page, kPageBytes, PROT_READ);
  }
}

// The linker marks the ends of the section.
extern "C" [[gnu::visibility("hidden")]] char __start_libc_functions[], __stop_libc_functions[];

// Resolving later would clear a dlerror() that the program has yet to read, and is not safe in a
// signal handler.
[[gnu::constructor]] static void resolve_all() {
  for (char* row = __start_libc_functions; row != __stop_libc_functions;
       row += sizeof(LibcFunction)) {
    real(*reinterpret_cast<LibcFunction*>(row));
  }
  for (const auto& [function, shim] :
       {std::pair(&libc_pthread_cond_clockwait, shim_pthread_cond_clockwait),
        std::pair(&libc_pthread_mutex_clocklock, shim_pthread_mutex_clocklock),
        std::pair(&libc_sem_clockwait, shim_sem_clockwait)}) {
    if (function->real == missing) {
      withdraw(shim);
    }
  }
  Dl_info of_free{};
  Dl_info of_glibc{};
  uses_glibc_allocator = dladdr(reinterpret_cast<void*>(real(libc_free)), &of_free) != 0 &&
                         dladdr(reinterpret_cast<void*>(gnu_get_libc_version), &of_glibc) != 0 &&
                         of_free.dli_fbase == of_glibc.dli_fbase;
}

}  // namespace warpglass
