// Kernels of many short blocks. Prints each one's name and its time by events, in nanoseconds.
// None was used to choose the constants of src/report/ingest/kernel_slowdown.cpp.
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>

constexpr int kSide = 8192;
constexpr int kCount = kSide * kSide;
constexpr int kTile = 16;
constexpr int kWarp = 32;
constexpr int kRounds = 5;
constexpr int kLaunches = 8;
constexpr int kTableSize = 1 << 16;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void hold_queue() {
  constexpr long long kCycles = 400'000;
  for (const long long start = clock64(); clock64() - start < kCycles;) {
  }
}

__global__ void nothing() {}

__global__ void saxpy(float a, const float* x, float* y) {
  const int i = thread_index();
  y[i] = a * x[i] + y[i];
}

__global__ void threshold_bytes(const uint8_t* in, uint8_t* out) {
  const int i = thread_index();
  out[i] = in[i] > 100 ? 255 : 0;
}

__global__ void add_halves(const __half* a, const __half* b, __half* out) {
  const int i = thread_index();
  out[i] = __hadd(a[i], b[i]);
}

__global__ void relu_pairs(const float2* in, float2* out) {
  const float2 pair = in[thread_index()];
  out[thread_index()] = {fmaxf(pair.x, 0), fmaxf(pair.y, 0)};
}

__global__ void add_fours(const float4* a, const float4* b, float4* out) {
  const float4 x = a[thread_index()];
  const float4 y = b[thread_index()];
  out[thread_index()] = {x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w};
}

__global__ void gelu(const float* in, float* out) {
  const float x = in[thread_index()];
  out[thread_index()] = 0.5F * x * (1 + erff(x * 0.70710678F));
}

__global__ void hash_indices(uint32_t* out) {
  uint32_t hash = thread_index() * 0x9e3779b1U;
  hash = (hash ^ hash >> 15) * 0x85ebca6bU;
  out[thread_index()] = (hash ^ hash >> 13) % kTableSize;
}

__global__ void gather(const uint32_t* indices, const float* table, float* out) {
  out[thread_index()] = table[indices[thread_index()]];
}

__global__ void stencil(const float* in, float* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < kSide - 1 && y < kSide - 1) {
    const int i = y * kSide + x;
    out[i] = 0.25F * (in[i - 1] + in[i + 1] + in[i - kSide] + in[i + kSide]);
  }
}

__global__ void transpose(const float* in, float* out) {
  __shared__ float tile[kTile][kTile + 1];
  const int column = blockIdx.x * kTile;
  const int row = blockIdx.y * kTile;
  tile[threadIdx.y][threadIdx.x] = in[(row + threadIdx.y) * kSide + column + threadIdx.x];
  __syncthreads();
  out[(column + threadIdx.y) * kSide + row + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void warp_sums(const float* in, float* out) {
  float sum = in[thread_index()];
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    sum += __shfl_down_sync(~0U, sum, distance);
  }
  if (threadIdx.x % kWarp == 0) {
    out[thread_index() / kWarp] = sum;
  }
}

// The median round. The launches queue up behind a kernel that spins, so the host adds nothing.
template <class... Parameters>
void measure(const char* name, void (*kernel)(Parameters...), dim3 grid, dim3 block,
             auto... arguments) {
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  std::array<float, kRounds> rounds_ms{};
  for (float& ms : rounds_ms) {
    hold_queue<<<1, 1>>>();
    cudaEventRecord(start);
    for (int launch = 0; launch < kLaunches; ++launch) {
      kernel<<<grid, block>>>(static_cast<Parameters>(arguments)...);
    }
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    cudaEventElapsedTime(&ms, start, end);
  }
  std::ranges::sort(rounds_ms);
  std::printf("%s %.0f\n", name, rounds_ms[kRounds / 2] * 1e6 / kLaunches);
}

void* zeroed_words() {
  void* words = nullptr;
  cudaMalloc(&words, kCount * sizeof(float));
  cudaMemset(words, 0, kCount * sizeof(float));
  return words;
}

int main() {
  void* a = zeroed_words();
  void* b = zeroed_words();
  void* out = zeroed_words();
  measure("nothing", nothing, 1, 1);
  measure("saxpy", saxpy, kCount / 256, 256, 2.0F, a, out);
  measure("threshold_bytes", threshold_bytes, kCount / 512, 512, a, out);
  measure("add_halves", add_halves, kCount / 256, 256, a, b, out);
  measure("relu_pairs", relu_pairs, kCount / 2 / 256, 256, a, out);
  measure("add_fours", add_fours, kCount / 4 / 128, 128, a, b, out);
  measure("gelu", gelu, kCount / 1024, 1024, a, out);
  measure("hash_indices", hash_indices, kCount / 512, 512, b);
  measure("gather", gather, kCount / 256, 256, b, a, out);
  measure("stencil", stencil, {kSide / kWarp, kSide / 8}, {kWarp, 8}, a, out);
  measure("transpose", transpose, {kSide / kTile, kSide / kTile}, {kTile, kTile}, a, out);
  measure("warp_sums", warp_sums, kCount / 256, 256, a, out);
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
}
