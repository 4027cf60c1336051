// A library that is loaded late.
#include <time.h>
#include <unistd.h>

static __attribute__((noipa)) void hidden_work(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;) {
    for (volatile int i = 0; i < 100000; ++i) {
    }
  }
  usleep(20000);
  clock();
}

__attribute__((visibility("default"))) int plugin_work(void) {
  hidden_work();
  return 1;
}
