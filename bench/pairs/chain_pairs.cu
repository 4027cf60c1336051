// CUDA programs whose kernels are each near their floor, and pass arrays to each other.
#include "pairs.cuh"

using pairs::floats;

constexpr int kBlock = 256;

static __device__ int own() { return blockIdx.x * blockDim.x + threadIdx.x; }

static __device__ float4 each(float4 x, float4 y, float (*formula)(float, float)) {
  return {formula(x.x, y.x), formula(x.y, y.y), formula(x.z, y.z), formula(x.w, y.w)};
}

static __device__ float centered(float x, float) { return 2 * x - 1; }
static __device__ float weighed(float x, float weight) { return x * weight; }
static __device__ float clipped(float x, float) { return fmaxf(x, 0); }

__global__ void center(const float4* in, float4* out) {
  out[own()] = each(in[own()], {}, centered);
}

__global__ void weigh(const float4* in, const float4* weights, float4* out) {
  out[own()] = each(in[own()], weights[own()], weighed);
}

__global__ void clip(const float4* in, float4* out) { out[own()] = each(in[own()], {}, clipped); }

__global__ void center_weigh_clip(const float4* in, const float4* weights, float4* out) {
  out[own()] = each(each(each(in[own()], {}, centered), weights[own()], weighed), {}, clipped);
}

PAIR(three_maps, "unfused-chain") {
  constexpr int kCount = 1 << 25;
  constexpr int kBlocks = kCount / 4 / kBlock;
  const auto array = [] { return reinterpret_cast<float4*>(floats(kCount)); };
  float4 *in = array(), *weights = array(), *first = array(), *second = array(), *out = array();
  const auto step = [=] {
    if (fixed) {
      center_weigh_clip<<<kBlocks, kBlock>>>(in, weights, out);
      return;
    }
    center<<<kBlocks, kBlock>>>(in, first);
    weigh<<<kBlocks, kBlock>>>(first, weights, second);
    clip<<<kBlocks, kBlock>>>(second, out);
  };
  return {step, reinterpret_cast<float*>(out), kCount};
}
