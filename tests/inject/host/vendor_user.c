// Linked against the vendor's library and loaded with dlopen, as PyTorch's own libraries are.
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "vendor.h"

int run_vendor_calls(void) {
  const float values[] = {2, 3, 4, 5};
  float product = 0;
  cublasSgemm_v2(NULL, 1, 2, 3, 4, 5, &values[0], &values[1], 6, &values[2], 7, &values[3],
                 &product, 8);
  const struct Rest rest = {{[0] = 11, [23] = 34}};
  printf("%g %d\n", product, cudnnBatchNormalizationBackwardEx(1, 2, 3, 4, 5, 6, 0.25, rest));
  fflush(stdout);
  return ncclAllReduce(NULL, NULL, 1000, 9, 0, NULL, (void*)1);
}

static void* run_as_autograd(void* unused) {
  usleep(50000);
  usleep(1);
  prctl(PR_SET_NAME, "pt_autograd_0");
  ncclAllReduce(NULL, NULL, 1, 0, 0, NULL, NULL);
  return unused;
}

int run_backward(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, run_as_autograd, NULL);
  return pthread_join(thread, NULL);
}
