// Sums that go through atomics, barriers or memory.
#pragma once

#include "building_blocks.cuh"

constexpr int kStridingBlocks = 2048;

extern "C" __global__ void square_and_add(const float* in, float* total) {
  atomicAdd(total, in[thread_index()] * in[thread_index()]);
}
extern "C" __global__ void square_and_reduce(const float* in, float* total, int count) {
  float sum = 0;
  for (int at = thread_index(); at < count; at += gridDim.x * kBlock) {
    sum += in[at] * in[at];
  }
  sum = over_block(sum, Sum());
  if (threadIdx.x == 0) {
    atomicAdd(total, sum);
  }
}

PAIR(atomic_sum, "atomic-contention") {
  constexpr int kCount = 1 << 21;
  const float* in = floats(kCount);
  float* total = floats(1);
  const auto step = [=] {
    if (fixed) {
      square_and_reduce<<<kStridingBlocks / 4, kBlock>>>(in, total, kCount);
    } else {
      square_and_add<<<kCount / kBlock, kBlock>>>(in, total);
    }
  };
  return {step, total, 1};
}

extern "C" __global__ void add_each_block(const float* in, float* total) {
  const float sum = over_block(in[thread_index()], Sum());
  if (threadIdx.x == 0) {
    atomicAdd(total, sum);
  }
}

PAIR(block_atomics, "atomic-contention", "tiny-blocks") {
  const float* in = floats(kItems);
  float* total = floats(1);
  return {[=] {
    if (fixed) {
      square_and_reduce<<<kStridingBlocks, kBlock>>>(in, total, kItems);
    } else {
      add_each_block<<<kItems / kBlock, kBlock>>>(in, total);
    }
  }};
}

extern "C" __global__ void count_globally(const float* in, int* bins) {
  atomicAdd(&bins[int(in[thread_index()] * kBlock)], 1);
}
extern "C" __global__ void count_in_blocks(const float* in, int* bins, int count) {
  __shared__ int own[kBlock];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int at = thread_index(); at < count; at += gridDim.x * kBlock) {
    atomicAdd(&own[int(in[at] * kBlock)], 1);
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

PAIR(histogram, "atomic-contention") {
  constexpr int kCount = kItems / 4;
  const float* in = floats(kCount);
  int* bins = (int*)floats(kBlock);
  return {[=] {
    if (fixed) {
      count_in_blocks<<<kStridingBlocks / 2, kBlock>>>(in, bins, kCount);
    } else {
      count_globally<<<kCount / kBlock, kBlock>>>(in, bins);
    }
  }};
}

extern "C" __global__ void sum_by_halving(const float* in, float* sums) {
  __shared__ float values[kBlock];
  values[threadIdx.x] = in[thread_index()];
  for (int half = kBlock / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) {
      values[threadIdx.x] += values[threadIdx.x + half];
    }
  }
  if (threadIdx.x == 0) {
    sums[blockIdx.x] = values[0];
  }
}

PAIR(block_sums, "tiny-blocks") {
  const float* in = floats(kItems);
  float* sums = floats(kItems / kBlock);
  return {[=] {
    if (fixed) {
      square_and_reduce<<<kStridingBlocks, kBlock>>>(in, sums, kItems);
    } else {
      sum_by_halving<<<kItems / kBlock, kBlock>>>(in, sums);
    }
  }};
}

constexpr int kLayers = 64;

extern "C" __global__ void add_layers_in_memory(const float* in, float* out, int layers) {
  out[thread_index()] = 0;
  for (int layer = 0; layer < layers; ++layer) {
    out[thread_index()] += in[layer * gridDim.x * kBlock + thread_index()];
  }
}
extern "C" __global__ void add_layers(const float* in, float* out, int layers) {
  float sum = 0;
  for (int layer = 0; layer < layers; ++layer) {
    sum += in[layer * gridDim.x * kBlock + thread_index()];
  }
  out[thread_index()] = sum;
}

PAIR(stored_sums, "poor-locality") {
  const auto kernel = fixed ? add_layers : add_layers_in_memory;
  return mapping([=](const float* in, float* out) {
    kernel<<<kItems / kLayers / kBlock, kBlock>>>(in, out, kLayers);
  });
}
