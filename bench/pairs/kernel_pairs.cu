// Slow CUDA kernels as people write them, each with its usual fix. The tests step through their
// code too, and so find them by their plain names.
#include "kernels/access.cuh"
#include "kernels/arithmetic.cuh"
#include "kernels/matmuls.cuh"
#include "kernels/rows.cuh"
#include "kernels/sums.cuh"

TUNED(tuned_stream) { return warp_sized_blocks(true); }
TUNED(tuned_softmax) { return softmax_rows(true); }
TUNED(tuned_reduction) {
  return mapping([](const float* in, float* total) {
    square_and_reduce<<<kStridingBlocks, kBlock>>>(in, total, kItems);
  });
}
