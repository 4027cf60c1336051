// A matrix product, from the first attempt on. Each version makes the change that `warpglass
// diagnose` advises for the one before. It prints the time of one product.
// usage: matmul naive|coalesced|tiled|registers|cublas [SIZE]
// For the last, build with: nvcc -O2 -lineinfo -arch=native -DWITH_CUBLAS matmul.cu -lcublas
#include <cuda_runtime.h>
#ifdef WITH_CUBLAS
#include <cublas_v2.h>
#endif

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

constexpr int kTile = 32;

__global__ void naive(const float* a, const float* b, float* c, int n) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const int column = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    sum += a[row * n + k] * b[k * n + column];
  }
  c[row * n + column] = sum;
}

__global__ void coalesced(const float* a, const float* b, float* c, int n) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    sum += a[row * n + k] * b[k * n + column];
  }
  c[row * n + column] = sum;
}

__global__ void tiled(const float* a, const float* b, float* c, int n) {
  __shared__ float left[kTile][kTile];
  __shared__ float right[kTile][kTile];
  const int column = blockIdx.x * kTile + threadIdx.x;
  const int row = blockIdx.y * kTile + threadIdx.y;
  float sum = 0;
  for (int start = 0; start < n; start += kTile) {
    left[threadIdx.y][threadIdx.x] = a[row * n + start + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * n + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) {
      sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    }
    __syncthreads();
  }
  c[row * n + column] = sum;
}

// A block of 16 by 16 threads computes 128 by 128 results, and each thread 8 by 8 of them.
constexpr int kThreads = 16;
constexpr int kEach = 8;
constexpr int kBlockTile = kThreads * kEach;

__global__ void registers(const float* a, const float* b, float* c, int n) {
  __shared__ float left[kBlockTile][kThreads];
  __shared__ float right[kThreads][kBlockTile];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int column = blockIdx.x * kBlockTile + x;
  const int row = blockIdx.y * kBlockTile + y;
  float sums[kEach][kEach] = {};
  for (int start = 0; start < n; start += kThreads) {
    for (int i = 0; i < kEach; ++i) {
      left[y + i * kThreads][x] = a[(row + i * kThreads) * n + start + x];
      right[y][x + i * kThreads] = b[(start + y) * n + column + i * kThreads];
    }
    __syncthreads();
    for (int k = 0; k < kThreads; ++k) {
      for (int i = 0; i < kEach; ++i) {
        for (int j = 0; j < kEach; ++j) {
          sums[i][j] += left[y + i * kThreads][k] * right[k][x + j * kThreads];
        }
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < kEach; ++i) {
    for (int j = 0; j < kEach; ++j) {
      c[(row + i * kThreads) * n + column + j * kThreads] = sums[i][j];
    }
  }
}

int main(int argc, char** argv) {
  const int n = argc > 2 ? std::atoi(argv[2]) : 4096;
  float *a = nullptr, *b = nullptr, *c = nullptr;
  const dim3 grid(n / kTile, n / kTile);
  const dim3 block(kTile, kTile);
  std::map<std::string, std::function<void()>> versions = {
      {"naive", [&] { naive<<<grid, block>>>(a, b, c, n); }},
      {"coalesced", [&] { coalesced<<<grid, block>>>(a, b, c, n); }},
      {"tiled", [&] { tiled<<<grid, block>>>(a, b, c, n); }},
      {"registers", [&] {
         registers<<<dim3(n / kBlockTile, n / kBlockTile), dim3(kThreads, kThreads)>>>(a, b, c, n);
       }}};
#ifdef WITH_CUBLAS
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);
  const float one = 1, zero = 0;
  versions["cublas"] = [&] {
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c, n);
  };
#endif
  if (argc < 2 || versions.count(argv[1]) == 0 || n <= 0 || n % kBlockTile != 0) {
    std::fputs("usage: matmul naive|coalesced|tiled|registers|cublas [SIZE, a multiple of 128]\n",
               stderr);
    return 2;
  }
  const std::function<void()>& multiply = versions[argv[1]];

  std::vector<float> values(static_cast<size_t>(n) * n, 1);
  const size_t bytes = values.size() * sizeof(float);
  for (float** matrix : {&a, &b, &c}) {
    cudaMalloc(matrix, bytes);
    cudaMemcpy(*matrix, values.data(), bytes, cudaMemcpyHostToDevice);
  }
  multiply();
  cudaDeviceSynchronize();

  constexpr int kRepeats = 10;
  const auto start = std::chrono::steady_clock::now();
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    multiply();
  }
  cudaDeviceSynchronize();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  cudaMemcpy(values.data(), c, bytes, cudaMemcpyDeviceToHost);
  if (cudaGetLastError() != cudaSuccess || values.front() != n || values.back() != n) {
    std::fputs("the product is wrong\n", stderr);
    return 1;
  }
  std::printf("%s: %.3f ms\n", argv[1], time.count() / kRepeats);
}
