// Functions with the names and the kinds of arguments of NVIDIA's.
#pragma once
#pragma GCC visibility push(default)

int cublasSgemm_v2(void* handle, int transpose_a, int transpose_b, int m, int n, int k,
                   const float* alpha, const float* a, int lda, const float* b, int ldb,
                   const float* beta, float* c, int ldc);
// The longest signature that is traced.
struct Rest {
  long words[24];
};
int cudnnBatchNormalizationBackwardEx(long a, long b, long c, long d, long e, long f,
                                      double epsilon, struct Rest rest);
int ncclAllReduce(const void* from, void* to, unsigned long count, int type, int operation,
                  void* communicator, void* stream);
int run_vendor_calls(void);
int run_backward(void);

#pragma GCC visibility pop
