// A loop of 200 steps for the gate's benchmark. Each launches kernels of one length, and waits.
// usage: steps LAUNCHES MICROSECONDS
#include <cuda_runtime.h>

#include <cstdlib>
#include <nvtx3/nvtx3.hpp>

__global__ void work(float* value, int rounds) {
  float x = *value;
  for (int round = 0; round < rounds; ++round) {
    x = x * 0.5F + 1;
  }
  *value = x;
}

int main(int argc, char** argv) {
  constexpr int kRoundsInMicrosecond = 450;
  const int launches = argc > 2 ? std::atoi(argv[1]) : 0;
  const int rounds = argc > 2 ? kRoundsInMicrosecond * std::atoi(argv[2]) : 0;
  float* value = nullptr;
  cudaMalloc(&value, sizeof(float));
  for (int step = 0; step < 200; ++step) {
    const nvtx3::scoped_range range("step");
    for (int launch = 0; launch < launches; ++launch) {
      work<<<1, 32>>>(value, rounds);
    }
    cudaDeviceSynchronize();
  }
  return launches > 0 && cudaGetLastError() == cudaSuccess ? 0 : 1;
}
