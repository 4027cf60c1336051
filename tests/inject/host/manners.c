// Prints what a program can notice of its calls to libc. A profiler must change none of it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

// The condition variables of programs from before 2003, which are one pointer.
int old_cond_init(void*, void*);
int old_cond_timedwait(void*, pthread_mutex_t*, const struct timespec*);
__asm__(".symver old_cond_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sigjmp_buf escape;
static int null_fd;
static volatile sig_atomic_t ticks;

static void* do_nothing(void* unused) { return unused; }

static void errors(void) {
  errno = EDOM;
  usleep(2000);
  free(calloc(1, 1 << 20));
  printf("errno after success: %d\n", errno);
  char byte = 0;
  const long result = read(-1, &byte, 1);
  printf("bad read: %ld %d\n", result, errno);
  close(open("made", O_CREAT | O_WRONLY, 0640));
  struct stat made;
  stat("made", &made);
  printf("mode: %o\n", made.st_mode & 0700);
  dlopen("no-such-library.so", RTLD_NOW);
  poll(NULL, 0, 2);
  pthread_t thread;
  pthread_create(&thread, NULL, do_nothing, NULL);
  pthread_join(thread, NULL);
  printf("dlerror kept: %d\n", dlerror() != NULL);
  pthread_mutex_lock(&mutex);
  printf("locked twice: %d\n", pthread_mutex_lock(&mutex));
  pthread_mutex_unlock(&mutex);
}

static void* die_holding(void* robust) {
  pthread_mutex_lock(robust);
  return NULL;
}

static void release(void* unused) {
  (void)unused;
  printf("cleaned up: %d\n", pthread_mutex_unlock(&mutex));
}

static void* wait_for_ever(void* unused) {
  pthread_mutex_lock(&mutex);
  pthread_cleanup_push(release, unused);
  pthread_cond_wait(&never, &mutex);
  pthread_cleanup_pop(0);
  return NULL;
}

static void threads(void) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 32768);
  pthread_t thread;
  pthread_create(&thread, &small, wait_for_ever, NULL);
  usleep(20000);
  pthread_cancel(thread);
  void* result = NULL;
  pthread_join(thread, &result);
  printf("cancelled: %d\n", result == PTHREAD_CANCELED);

  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_t robust;
  pthread_mutex_init(&robust, &attributes);
  pthread_create(&thread, NULL, die_holding, &robust);
  pthread_join(thread, NULL);
  printf("owner died: %d\n", pthread_mutex_lock(&robust));
  pthread_mutex_unlock(&robust);
  printf("not recoverable: %d\n", pthread_mutex_lock(&robust));
  printf("nor again: %d\n", pthread_mutex_lock(&robust));

  const struct timespec past = {0, 1};
  long old[8] = {0, -1, -1, -1, -1, -1, -1, -1};
  old_cond_init(old, NULL);
  pthread_mutex_lock(&mutex);
  printf("old wait: %d\n", old_cond_timedwait(old, &mutex, &past));
  printf("beside it: %ld\n", old[1] & old[2] & old[3] & old[4] & old[5]);
  printf("new wait: %d\n", pthread_cond_timedwait(&never, &mutex, &past));
  pthread_mutex_unlock(&mutex);
}

static void on_tick(int number) {
  (void)number;
  ticks += (int)write(null_fd, "x", 1);
}

static void jump_out(int number) { siglongjmp(escape, number); }

static void signals(void) {
  null_fd = open("/dev/null", O_WRONLY);
  signal(SIGPROF, on_tick);
  signal(SIGALRM, on_tick);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  ualarm(200, 200);
  while (ticks < 300) {
    void* volatile block = malloc(100000);
    free(block);
    poll(NULL, 0, 0);
  }
  setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
  ualarm(0, 0);
  signal(SIGALRM, jump_out);
  if (sigsetjmp(escape, 1) == 0) {
    ualarm(20000, 0);
    sleep(100);
  }
  printf("after the jump: %d\n", usleep(3000));
  struct sigaction action;
  sigaction(SIGURG, NULL, &action);
  printf("SIGURG untouched: %d\n", action.sa_handler == SIG_DFL);
}

static void nap(void) { printf("on its own stack: %d\n", usleep(1000)); }

static void stacks_and_children(void) {
  ucontext_t here;
  ucontext_t there;
  getcontext(&there);
  there.uc_stack = (stack_t){.ss_sp = malloc(32768), .ss_size = 32768};
  there.uc_link = &here;
  makecontext(&there, nap, 0);
  swapcontext(&here, &there);
  fflush(stdout);
  if (fork() == 0) {
    _exit(7 + usleep(1000));
  }
  int status = 0;
  wait(&status);
  printf("child: %d\n", WEXITSTATUS(status));
}

int main(void) {
  errors();
  threads();
  signals();
  stacks_and_children();
  return 3;
}
