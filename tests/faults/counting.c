// Three threads make ranges named 0, 1, 2... until the input ends. Each keeps its thread id and its
// count of finished ranges in the file `counts`, which is right even after a kill.
#define _GNU_SOURCE
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { kThreads = 3, kRangesBetweenPauses = 10, kMostRanges = 20000 };

struct Count {
  long tid;
  atomic_long finished;
};

static atomic_bool is_done;

static void* count_up(void* argument) {
  struct Count* count = argument;
  count->tid = syscall(SYS_gettid);
  while (!is_done && count->finished < kMostRanges) {
    char name[24];
    snprintf(name, sizeof name, "%ld", count->finished);
    nvtxRangePushA(name);
    if (count->finished % kRangesBetweenPauses == 0) {
      usleep(2000);
    }
    nvtxRangePop();
    ++count->finished;
  }
  return NULL;
}

int main(void) {
  const size_t size = kThreads * sizeof(struct Count);
  const int file = open("counts", O_RDWR | O_CREAT | O_TRUNC, 0600);
  if (ftruncate(file, (off_t)size) != 0) {
    return 1;
  }
  struct Count* counts = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  nvtxMarkA("ready");
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) {
    pthread_create(&threads[i], NULL, count_up, &counts[i]);
  }
  puts("ready");
  fflush(stdout);
  while (getchar() != EOF) {
  }
  is_done = 1;
  for (int i = 0; i < kThreads; ++i) {
    pthread_join(threads[i], NULL);
  }
  puts("done");
  return 0;
}
