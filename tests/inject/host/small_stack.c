// Makes one kind of call where little stack is left. usage: host_small_stack PLACE CALL
// [USED_BYTES]
#define _GNU_SOURCE
#include <alloca.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { kThreadBytes = 16 << 10 };
// What a handler or a coroutine has left.
enum { kSpareBytes = 2048 };

static char* const kTrue[] = {"/bin/true", NULL};
static size_t used_bytes = kThreadBytes / 2;
static void (*call)(void);

static void do_nothing(void) {}
static void nap(void) { usleep(1000); }

static void allocate(void) {
  void* volatile block = malloc(1 << 20);
  free(block);
}

static void mark_ranges(void) {
  nvtxRangePushA("pushed");
  nvtxRangeEnd(nvtxRangeStartW(L"started"));
  nvtxDomainCreateA("domain");
  nvtxRangePop();
}

static void spawn(void) {
  pid_t child = 0;
  posix_spawn(&child, kTrue[0], NULL, NULL, kTrue, environ);
  waitpid(child, NULL, 0);
}

static void exec_in_child(void) {
  int status = 0;
  if (fork() == 0) {
    usleep(1000);
    execv(kTrue[0], kTrue);
  }
  if (wait(&status) < 0 || status != 0) {
    abort();
  }
}

static void* use_half_and_call(void* unused) {
  volatile char* used = alloca(used_bytes);
  used[0] = 1;
  call();
  used[0] = 0;
  return unused;
}

static void in_thread(void) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, kThreadBytes);
  pthread_t thread;
  if (pthread_create(&thread, &small, use_half_and_call, NULL) != 0) {
    abort();
  }
  pthread_join(thread, NULL);
}

static stack_t guarded_stack(size_t bytes) {
  char* memory =
      mmap(NULL, kThreadBytes + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory, kThreadBytes, PROT_NONE);
  return (stack_t){.ss_sp = memory + kThreadBytes, .ss_size = bytes};
}

static char* handler_frame;
static void note_frame(__attribute__((unused)) int number) {
  handler_frame = __builtin_frame_address(0);
}
static void call_from_handler(__attribute__((unused)) int number) { call(); }

static void raise_on(stack_t stack, void (*handler)(int)) {
  if (sigaltstack(&stack, NULL) != 0) {
    abort();
  }
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGUSR1);
}

// The kernel's own frame depends on the processor, so it is measured first.
static void in_handler(void) {
  const stack_t large = guarded_stack(1 << 20);
  raise_on(large, note_frame);
  const size_t kernel_bytes = (char*)large.ss_sp + large.ss_size - handler_frame;
  raise_on(guarded_stack(kernel_bytes + kSpareBytes), call_from_handler);
}

static void in_coroutine(void) {
  static ucontext_t here;
  static ucontext_t there;
  getcontext(&there);
  there.uc_stack = guarded_stack(kSpareBytes);
  there.uc_link = &here;
  makecontext(&there, call, 0);
  swapcontext(&here, &there);
}

// For Python, whose frames are then taken on the small stack.
__attribute__((visibility("default"))) void nap_in_coroutine(void) {
  call = nap;
  in_coroutine();
}

static void (*named(const char* name))(void) {
  static const struct {
    const char* name;
    void (*function)(void);
  } kFunctions[] = {{"nothing", do_nothing},    {"nap", nap},
                    {"allocate", allocate},     {"ranges", mark_ranges},
                    {"spawn", spawn},           {"exec", exec_in_child},
                    {"thread", in_thread},      {"handler", in_handler},
                    {"coroutine", in_coroutine}};
  size_t index = 0;
  while (strcmp(kFunctions[index].name, name) != 0) {
    ++index;
  }
  return kFunctions[index].function;
}

int main(int argc, char** argv) {
  call = named(argv[2]);
  used_bytes = argc > 3 ? strtoul(argv[3], NULL, 10) : used_bytes;
  named(argv[1])();
  puts("done");
}
