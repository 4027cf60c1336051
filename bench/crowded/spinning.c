// Short parallel loops on every core, each inside a few ranges, as PyTorch's CPU operators are.
// Prints the milliseconds that they took after a warm-up.
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <time.h>

enum { kWarmUpSteps = 8000, kTimedSteps = 20000, kRangesInStep = 8, kWorkInStep = 80000 };

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static void take_steps(int count) {
  for (int step = 0; step < count; ++step) {
    for (int range = 0; range < kRangesInStep; ++range) {
      nvtxRangePushA("operator");
    }
#pragma omp parallel
    for (unsigned long i = 0, value = 0; i < kWorkInStep; ++i) {
      value = value * 3 + 1;
      __asm__ volatile("" : "+r"(value));
    }
    for (int range = 0; range < kRangesInStep; ++range) {
      nvtxRangePop();
    }
  }
}

int main(void) {
  take_steps(kWarmUpSteps);
  const double start = now_ms();
  take_steps(kTimedSteps);
  printf("%f\n", now_ms() - start);
  return 0;
}
