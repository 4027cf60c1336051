// Kernels that reduce rows or columns.
#pragma once

#include "building_blocks.cuh"

extern "C" __global__ void softmax_by_thread(const float* in, float* out, int columns) {
  const size_t row = size_t(thread_index()) * columns;
  float top = -INFINITY;
  for (int at = 0; at < columns; ++at) {
    top = fmaxf(top, in[row + at]);
  }
  float sum = 0;
  for (int at = 0; at < columns; ++at) {
    sum += __expf(in[row + at] - top);
  }
  const float scale = 1 / sum;
  for (int at = 0; at < columns; ++at) {
    out[row + at] = __expf(in[row + at] - top) * scale;
  }
}

extern "C" __global__ void softmax_in_passes(const float* in, float* out, int columns) {
  const size_t row = size_t(blockIdx.x) * columns;
  float top = -INFINITY;
  for (int at = threadIdx.x; at < columns; at += kBlock) {
    top = fmaxf(top, in[row + at]);
  }
  top = over_block(top, Largest());
  float sum = 0;
  for (int at = threadIdx.x; at < columns; at += kBlock) {
    sum += __expf(in[row + at] - top);
  }
  const float scale = 1 / over_block(sum, Sum());
  for (int at = threadIdx.x; at < columns; at += kBlock) {
    out[row + at] = __expf(in[row + at] - top) * scale;
  }
}

template <int Columns>
__device__ void softmax_in_registers(const float* in, float* out) {
  const size_t first = size_t(blockIdx.x) * Columns + threadIdx.x;
  float values[Columns / kBlock];
  float top = -INFINITY;
#pragma unroll
  for (int i = 0; i < Columns / kBlock; ++i) {
    values[i] = in[first + i * kBlock];
    top = fmaxf(top, values[i]);
  }
  top = over_block(top, Largest());
  float sum = 0;
#pragma unroll
  for (float& value : values) {
    value = __expf(value - top);
    sum += value;
  }
  const float scale = 1 / over_block(sum, Sum());
#pragma unroll
  for (int i = 0; i < Columns / kBlock; ++i) {
    out[first + i * kBlock] = values[i] * scale;
  }
}

extern "C" __global__ void softmax_held(const float* in, float* out) {
  softmax_in_registers<kColumns>(in, out);
}
extern "C" __global__ void softmax_held_long(const float* in, float* out) {
  softmax_in_registers<4 * kColumns>(in, out);
}

PAIR(softmax_rows, "thread-per-row") {
  return mapping([=](const float* in, float* out) {
    if (fixed) {
      softmax_held<<<kRows, kBlock>>>(in, out);
    } else {
      softmax_by_thread<<<kRows / kBlock, kBlock>>>(in, out, kColumns);
    }
  });
}

PAIR(softmax_passes, "repeated-passes") {
  return mapping([=](const float* in, float* out) {
    if (fixed) {
      softmax_held_long<<<kRows / 4, kBlock>>>(in, out);
    } else {
      softmax_in_passes<<<kRows / 4, kBlock>>>(in, out, 4 * kColumns);
    }
  });
}

// `threads` of them share a row.
template <class Reduce>
__device__ void normalize(const float* in, float* out, int columns, int threads, Reduce reduce) {
  const size_t row = size_t(thread_index() / threads) * columns;
  float sum = 0;
  float squares = 0;
  for (int at = thread_index() % threads; at < columns; at += threads) {
    sum += in[row + at];
    squares += in[row + at] * in[row + at];
  }
  const float mean = reduce(sum) / columns;
  const float scale = rsqrtf(reduce(squares) / columns - mean * mean + 1e-5F);
  for (int at = thread_index() % threads; at < columns; at += threads) {
    out[row + at] = (in[row + at] - mean) * scale;
  }
}

extern "C" __global__ void normalize_by_thread(const float* in, float* out, int columns) {
  normalize(in, out, columns, 1, [](float sum) { return sum; });
}
extern "C" __global__ void normalize_by_warp(const float* in, float* out, int columns) {
  normalize(in, out, columns, kWarp, [](float sum) { return over_warp(sum, Sum()); });
}

PAIR(layer_norm_rows, "thread-per-row") {
  constexpr int kWidth = 512;
  const auto kernel = fixed ? normalize_by_warp : normalize_by_thread;
  const int blocks = kItems / kWidth * (fixed ? kWarp : 1) / kBlock;
  return mapping([=](const float* in, float* out) { kernel<<<blocks, kBlock>>>(in, out, kWidth); });
}

extern "C" __global__ void apply_by_thread(const float* matrix, const float* x, float* y, int n) {
  float sum = 0;
  for (int at = 0; at < n; ++at) {
    sum += matrix[size_t(thread_index()) * n + at] * x[at];
  }
  y[thread_index()] = sum;
}

extern "C" __global__ void apply_by_warp(const float* matrix, const float* x, float* y, int n) {
  const int row = thread_index() / kWarp;
  float sum = 0;
  for (int at = threadIdx.x % kWarp; at < n; at += kWarp) {
    sum += matrix[size_t(row) * n + at] * x[at];
  }
  sum = over_warp(sum, Sum());
  if (threadIdx.x % kWarp == 0) {
    y[row] = sum;
  }
}

PAIR(matrix_vector, "thread-per-row") {
  const float* x = floats(kColumns);
  const auto kernel = fixed ? apply_by_warp : apply_by_thread;
  const int blocks = kRows * (fixed ? kWarp : 1) / kBlock;
  return mapping(
      [=](const float* in, float* y) { kernel<<<blocks, kBlock>>>(in, x, y, kColumns); });
}

// Each block along y sums `rows` of the rows.
extern "C" __global__ void sum_columns(const float* in, float* sums, int rows, int columns) {
  float sum = 0;
  for (int row = blockIdx.y * rows; row < (blockIdx.y + 1) * rows; ++row) {
    sum += in[size_t(row) * columns + thread_index()];
  }
  atomicAdd(&sums[thread_index()], sum);
}

PAIR(column_sums, "small-grid") {
  const int parts = fixed ? 128 : 1;
  return mapping([=](const float* in, float* sums) {
    cudaMemsetAsync(sums, 0, kColumns * sizeof(float));
    sum_columns<<<dim3(kColumns / kBlock, parts), kBlock>>>(in, sums, kRows / parts, kColumns);
  });
}

constexpr int kShortRow = 8;

// Each group of threads takes one row at a time.
template <int kGroup>
__device__ void scale_rows(const float* in, float* out) {
  const int column = threadIdx.x % kGroup;
#pragma unroll 1
  for (int row = thread_index() / kGroup; row < kItems / kShortRow;
       row += gridDim.x * kBlock / kGroup) {
    if (column < kShortRow) {
      out[row * kShortRow + column] = 2 * in[row * kShortRow + column];
    }
  }
}
extern "C" __global__ void scale_by_warp(const float* in, float* out) {
  scale_rows<kWarp>(in, out);
}
extern "C" __global__ void scale_by_eights(const float* in, float* out) {
  scale_rows<kShortRow>(in, out);
}

PAIR(short_rows, "divergence") {
  const auto kernel = fixed ? scale_by_eights : scale_by_warp;
  return mapping([=](const float* in, float* out) { kernel<<<kRows, kBlock>>>(in, out); });
}
