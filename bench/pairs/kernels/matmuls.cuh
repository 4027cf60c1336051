// Matmuls that load each value for too few multiply-adds.
#pragma once

#include "building_blocks.cuh"

extern "C" __global__ void multiply_plainly(const float* a, const float* b, float* c, int n) {
  const int column = thread_index();
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    sum += a[row * n + k] * b[k * n + column];
  }
  c[row * n + column] = sum;
}

// A block of 16 by 16 threads, each with Down by Across results.
template <int Down, int Across>
__device__ void multiply_in_tiles(const float* a, const float* b, float* c, int n) {
  constexpr int kThreads = 16;
  __shared__ float left[kThreads * Down][kThreads];
  __shared__ float right[kThreads][kThreads * Across];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int column = blockIdx.x * kThreads * Across + x;
  const int row = blockIdx.y * kThreads * Down + y;
  float sums[Down][Across] = {};
  for (int start = 0; start < n; start += kThreads) {
    for (int i = 0; i < Down; ++i) {
      left[y + i * kThreads][x] = a[(row + i * kThreads) * n + start + x];
    }
    for (int j = 0; j < Across; ++j) {
      right[y][x + j * kThreads] = b[(start + y) * n + column + j * kThreads];
    }
    __syncthreads();
    for (int k = 0; k < kThreads; ++k) {
      for (int i = 0; i < Down; ++i) {
        for (int j = 0; j < Across; ++j) {
          sums[i][j] += left[y + i * kThreads][k] * right[k][x + j * kThreads];
        }
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < Down; ++i) {
    for (int j = 0; j < Across; ++j) {
      c[(row + i * kThreads) * n + column + j * kThreads] = sums[i][j];
    }
  }
}

extern "C" __global__ void multiply_1_by_1(const float* a, const float* b, float* c, int n) {
  multiply_in_tiles<1, 1>(a, b, c, n);
}
extern "C" __global__ void multiply_8_by_1(const float* a, const float* b, float* c, int n) {
  multiply_in_tiles<8, 1>(a, b, c, n);
}
extern "C" __global__ void multiply_8_by_8(const float* a, const float* b, float* c, int n) {
  multiply_in_tiles<8, 8>(a, b, c, n);
}

static pairs::Step matmul(bool fixed, decltype(&multiply_plainly) slow, int rows_a_thread) {
  const float* a = floats(kSide * kSide);
  const float* b = floats(kSide * kSide);
  float* c = floats(kSide * kSide);
  const auto kernel = fixed ? multiply_8_by_8 : slow;
  const dim3 grid(kSide / 16 / (fixed ? 8 : 1), kSide / 16 / (fixed ? 8 : rows_a_thread));
  return {[=] { kernel<<<grid, dim3(16, 16)>>>(a, b, c, kSide); }, c, kSide * kSide};
}

PAIR(matmul_plain, "small-tiles") { return matmul(fixed, multiply_plainly, 1); }
PAIR(matmul_shared, "small-tiles") { return matmul(fixed, multiply_1_by_1, 1); }
PAIR(matmul_columns, "small-tiles") { return matmul(fixed, multiply_8_by_1, 8); }
