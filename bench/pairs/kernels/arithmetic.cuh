// Arithmetic that is wider or more exact than it needs to be.
#pragma once

#include "building_blocks.cuh"

template <class Real>
__global__ void iterate_map(const float* in, float* out, int rounds) {
  Real x = in[thread_index()];
  for (int round = 0; round < rounds; ++round) {
    x = Real(2.5) * x * (1 - x);
  }
  out[thread_index()] = x;
}

PAIR(doubles, "fp64-bound") {
  const auto kernel = fixed ? iterate_map<float> : iterate_map<double>;
  return mapping(
      [=](const float* in, float* out) { kernel<<<kItems / 16 / kBlock, kBlock>>>(in, out, 512); });
}

template <class Constant>
__device__ void relax(const float* in, float* out, int rounds) {
  float x = in[thread_index()];
  for (int round = 0; round < rounds; ++round) {
    x = Constant(0.7) * x + Constant(0.1);
  }
  out[thread_index()] = x;
}
extern "C" __global__ void relax_by_doubles(const float* in, float* out, int rounds) {
  relax<double>(in, out, rounds);
}
extern "C" __global__ void relax_by_floats(const float* in, float* out, int rounds) {
  relax<float>(in, out, rounds);
}

PAIR(double_constants, "fp64-bound") {
  const auto kernel = fixed ? relax_by_floats : relax_by_doubles;
  return mapping(
      [=](const float* in, float* out) { kernel<<<kItems / kBlock, kBlock>>>(in, out, 32); });
}

extern "C" __global__ void waves_exactly(const float* in, float* out, int terms) {
  float sum = 0;
  for (int term = 0; term < terms; ++term) {
    sum += logf(2 + sinf(sum + in[thread_index()]));
  }
  out[thread_index()] = sum;
}
extern "C" __global__ void waves_quickly(const float* in, float* out, int terms) {
  float sum = 0;
  for (int term = 0; term < terms; ++term) {
    sum += __logf(2 + __sinf(sum + in[thread_index()]));
  }
  out[thread_index()] = sum;
}

PAIR(exact_functions, "exact-math") {
  const auto kernel = fixed ? waves_quickly : waves_exactly;
  return mapping(
      [=](const float* in, float* out) { kernel<<<kItems / kBlock, kBlock>>>(in, out, 16); });
}

// Adds a term for each of a grid's three axes, from the flat index.
template <class Index>
__device__ void add_ramps(const float* in, float* out, Index width, Index height, Index depth) {
  for (int part = 0; part < 4; ++part) {
    const Index at = (Index(blockIdx.x) * 4 + part) * kBlock + threadIdx.x;
    out[at] = in[at] + int(at % width + at / width % height + at / width / height % depth);
  }
}

extern "C" __global__ void ramps_of_any_size(const float* in, float* out, long width, long height,
                                             long depth) {
  add_ramps(in, out, width, height, depth);
}
extern "C" __global__ void ramps_of_one_size(const float* in, float* out) {
  add_ramps(in, out, 100U, 60U, 40U);
}

PAIR(index_division, "integer-bound") {
  return mapping([=](const float* in, float* out) {
    if (fixed) {
      ramps_of_one_size<<<kItems / 4 / kBlock, kBlock>>>(in, out);
    } else {
      ramps_of_any_size<<<kItems / 4 / kBlock, kBlock>>>(in, out, 100, 60, 40);
    }
  });
}
