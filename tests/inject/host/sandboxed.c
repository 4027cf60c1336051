// Shuts itself in a sandbox, and goes on with what that allows. usage: host_sandboxed KIND
#define _GNU_SOURCE
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define GIVE(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ANSWER(name, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), GIVE(action)
#define ALLOW(name) ANSWER(name, SECCOMP_RET_ALLOW)
#define PROGRAM(steps) (&(struct sock_fprog){sizeof(steps) / sizeof(steps)[0], steps})

enum { kKill = SECCOMP_RET_KILL_PROCESS };

// What this program needs to end a thread and itself.
static struct sock_filter only_listed[] = {LOAD(nr),       ALLOW(read),           ALLOW(write),
                                           ALLOW(futex),   ALLOW(exit),           ALLOW(exit_group),
                                           ALLOW(madvise), ALLOW(rt_sigprocmask), GIVE(kKill)};

static struct sock_filter no_shared_memory[] = {LOAD(nr), ANSWER(memfd_create, kKill),
                                                ANSWER(sendmsg, kKill), GIVE(SECCOMP_RET_ALLOW)};

// As a container's runtime writes it.
static struct sock_filter only_failing[] = {
    LOAD(arch),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
    GIVE(kKill),
    LOAD(nr),
    BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 0x40000000, 0, 1),
    GIVE(kKill),
    ANSWER(reboot, SECCOMP_RET_ERRNO | EPERM),
    GIVE(SECCOMP_RET_ALLOW)};

static int go[2];

static void check(long result) {
  if (result < 0) {
    _exit(errno == EINVAL || errno == ENOSYS ? 77 : 1);
  }
}

// Enough to fill several chunks.
static void* work(void* unused) {
  for (int i = 0; i < 5000; ++i) {
    nvtxRangePushA("inside");
    check(write(STDOUT_FILENO, "", 0));
    nvtxRangeEnd(nvtxRangeStartW(L"a wide name that is too long for a short string"));
    nvtxRangePop();
  }
  nvtxDomainCreateA("new");
  nvtxNameOsThreadA((uint32_t)pthread_self(), "worker");
  check(write(STDOUT_FILENO, "worked\n", 7));
  return unused;
}

static void* work_when_told(void* unused) {
  char byte = 0;
  nvtxRangePushA("waiting");
  check(write(go[1], &byte, 1));
  check(read(go[1], &byte, 1));
  return work(unused);
}

// The thread is inside a traced call as the filter reaches it.
static void filter_all_threads(void) {
  char byte = 0;
  pthread_t thread;
  check(socketpair(AF_UNIX, SOCK_STREAM, 0, go));
  pthread_create(&thread, NULL, work_when_told, NULL);
  check(read(go[0], &byte, 1));
  check(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                PROGRAM(only_listed)));
  check(write(go[0], &byte, 1));
  pthread_join(thread, NULL);
}

static void start_programs(void) {
  // Like a shell, it has its own copy of the environment.
  static char* copy[4096];
  for (size_t i = 0; environ[i] != NULL; ++i) {
    copy[i] = strdup(environ[i]);
  }
  check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PROGRAM(no_shared_memory)));
  if (fork() == 0) {
    work(NULL);
    execle("/bin/echo", "echo", "exec", NULL, copy);
  }
  int status = 0;
  check(wait(&status));
  // NOLINTNEXTLINE(bugprone-command-processor)
  if (status != 0 || system("/bin/echo system") != 0) {
    _exit(1);
  }
}

// As libseccomp finds out what the kernel offers.
static void probe(void) {
  syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL);
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, NULL);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 8);
}

int main(int argc, char** argv) {
  const char* kind = argv[argc - 1];
  check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
  if (strcmp(kind, "strict-call") != 0) {
    nvtxMarkA("before");
  }
  usleep(1000);
  if (strcmp(kind, "strict") == 0) {
    check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
  } else if (strcmp(kind, "strict-call") == 0) {
    check(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 0, NULL));
  } else if (strcmp(kind, "filter") == 0) {
    check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PROGRAM(only_listed)));
  } else if (strcmp(kind, "all-threads") == 0) {
    filter_all_threads();
  } else if (strcmp(kind, "children") == 0) {
    start_programs();
  } else if (strcmp(kind, "no-tsc") == 0) {
    check(prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
  } else {
    probe();
    check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PROGRAM(only_failing)));
  }
  work(NULL);
  return strncmp(kind, "strict", 6) == 0 ? (int)syscall(SYS_exit, 0) : 0;
}
