#include "vendor.h"

#include <stdio.h>
#include <unistd.h>

int cublasSgemm_v2(void* handle, int transpose_a, int transpose_b, int m, int n, int k,
                   const float* alpha, const float* a, int lda, const float* b, int ldb,
                   const float* beta, float* c, int ldc) {
  *c = *alpha * *a * *b + *beta;
  printf("%p %d %d %d %d %d %d %d %d\n", handle, transpose_a, transpose_b, m, n, k, lda, ldb, ldc);
  return usleep(2000);
}

int cudnnBatchNormalizationBackwardEx(long a, long b, long c, long d, long e, long f,
                                      double epsilon, struct Rest rest) {
  printf("%ld %g %ld %ld\n", a + b + c + d + e + f, epsilon, rest.words[0], rest.words[23]);
  return 9;
}

int ncclAllReduce(const void* from, void* to, unsigned long count, int type, int operation,
                  void* communicator, void* stream) {
  printf("%p %p %lu %d %d %p %p\n", from, to, count, type, operation, communicator, stream);
  return 0;
}
