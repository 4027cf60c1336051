// Accesses that are scattered, narrow or too few for a block.
#pragma once

#include "building_blocks.cuh"

extern "C" __global__ void transpose_directly(const float* in, float* out, int n) {
  for (int row = blockIdx.y * kWarp + threadIdx.y; row < (blockIdx.y + 1) * kWarp; row += 8) {
    out[thread_index() * n + row] = in[row * n + thread_index()];
  }
}

template <int Padding>
__device__ void transpose_in_tiles(const float* in, float* out, int n) {
  __shared__ float tile[kWarp][kWarp + Padding];
  for (int i = 0; i < kWarp; i += 8) {
    tile[threadIdx.y + i][threadIdx.x] =
        in[(blockIdx.y * kWarp + threadIdx.y + i) * n + thread_index()];
  }
  __syncthreads();
  for (int i = 0; i < kWarp; i += 8) {
    out[(blockIdx.x * kWarp + threadIdx.y + i) * n + blockIdx.y * kWarp + threadIdx.x] =
        tile[threadIdx.x][threadIdx.y + i];
  }
}

extern "C" __global__ void transpose_tiled(const float* in, float* out, int n) {
  transpose_in_tiles<0>(in, out, n);
}
extern "C" __global__ void transpose_padded(const float* in, float* out, int n) {
  transpose_in_tiles<1>(in, out, n);
}

static pairs::Step transposing(decltype(&transpose_padded) kernel) {
  constexpr int kSquare = 8192;
  return mapping([=](const float* in, float* out) {
    kernel<<<dim3(kSquare / kWarp, kSquare / kWarp), dim3(kWarp, 8)>>>(in, out, kSquare);
  });
}

PAIR(transpose, "uncoalesced-access") {
  return transposing(fixed ? transpose_padded : transpose_directly);
}
PAIR(transpose_banks, "bank-conflicts") {
  return transposing(fixed ? transpose_padded : transpose_tiled);
}

// Of each particle's 16 fields it uses two, which lie `field` apart.
extern "C" __global__ void drift(float* particles, int particle, int field) {
  particles[thread_index() * particle] += 1e-3F * particles[thread_index() * particle + field];
}

PAIR(structures, "uncoalesced-access") {
  constexpr int kFields = 16;
  constexpr int kParticles = 2 * kItems / kFields;
  float* particles = floats(2 * kItems);
  return {[=] {
    drift<<<kParticles / kBlock, kBlock>>>(particles, fixed ? 1 : kFields, fixed ? kParticles : 3);
  }};
}

extern "C" __global__ void invert_bytes(const unsigned char* in, unsigned char* out) {
  out[thread_index()] = 255 - in[thread_index()];
}
extern "C" __global__ void invert_words(const uint4* in, uint4* out) {
  const uint4 pixels = in[thread_index()];
  out[thread_index()] = {~pixels.x, ~pixels.y, ~pixels.z, ~pixels.w};
}

PAIR(image_bytes, "narrow-access") {
  return mapping([=](const float* in, float* out) {
    if (fixed) {
      invert_words<<<kItems / 4 / kBlock, kBlock>>>((const uint4*)in, (uint4*)out);
    } else {
      invert_bytes<<<kItems / kBlock * 4, kBlock>>>((const unsigned char*)in, (unsigned char*)out);
    }
  });
}

extern "C" __global__ void scale_each(const float* in, float* out) {
  out[thread_index()] = 2 * in[thread_index()];
}
extern "C" __global__ void scale_fours(const float4* in, float4* out) {
  const float4 x = in[thread_index()];
  out[thread_index()] = {2 * x.x, 2 * x.y, 2 * x.z, 2 * x.w};
}

PAIR(warp_sized_blocks, "tiny-blocks") {
  return mapping([=](const float* in, float* out) {
    if (fixed) {
      scale_fours<<<kItems / 4 / kBlock, kBlock>>>((const float4*)in, (float4*)out);
    } else {
      scale_each<<<kItems / kWarp, kWarp>>>(in, out);
    }
  });
}
