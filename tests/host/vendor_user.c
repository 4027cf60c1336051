// Linked against the vendor's library and loaded with dlopen, as PyTorch's own libraries are.
#include <stdio.h>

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
