// The sizes, the reductions and the step that the pairs of kernels share.
#pragma once

#include "../pairs.cuh"

using pairs::floats;

constexpr int kBlock = 256;
constexpr int kWarp = 32;
constexpr int kSide = 2048;   // Of the matmuls.
constexpr int kRows = 16384;  // Of the other matrices.
constexpr int kColumns = 4096;
constexpr int kItems = kRows * kColumns;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};
struct Largest {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

template <class Join>
__device__ float over_warp(float value, Join join) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = join(value, __shfl_xor_sync(~0U, value, distance));
  }
  return value;
}

template <class Join>
__device__ float over_block(float value, Join join) {
  __shared__ float parts[kBlock / kWarp];
  value = over_warp(value, join);
  __syncthreads();
  if (threadIdx.x % kWarp == 0) {
    parts[threadIdx.x / kWarp] = value;
  }
  __syncthreads();
  value = parts[0];
  for (int warp = 1; warp < kBlock / kWarp; ++warp) {
    value = join(value, parts[warp]);
  }
  return value;
}

// A step from one matrix to another of its size.
static pairs::Step mapping(const std::function<void(const float*, float*)>& launch) {
  const float* in = floats(kItems);
  float* out = floats(kItems);
  return {[=] { launch(in, out); }, out, kRows};
}
