// A solver on a small grid, held up by its launches. It prints its median step in milliseconds.
// usage: heat SECONDS
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int kSide = 128;

__global__ void relax(const float* from, float* to) {
  const int at = (blockIdx.x + 1) * (kSide + 2) + threadIdx.x + 1;
  to[at] = (from[at - 1] + from[at + 1] + from[at - kSide - 2] + from[at + kSide + 2]) / 4;
}

__global__ void heat_edge(float* grid) { grid[threadIdx.x + 1] = 1; }

int main(int argc, char** argv) {
  using Clock = std::chrono::steady_clock;
  float* grids[2];
  for (float*& grid : grids) {
    cudaMalloc(&grid, (kSide + 2) * (kSide + 2) * sizeof(float));
  }
  std::vector<double> steps_ms;
  const auto end = Clock::now() + std::chrono::seconds(argc > 1 ? std::atoi(argv[1]) : 1);
  for (auto start = Clock::now(); start < end; start = Clock::now()) {
    heat_edge<<<1, kSide>>>(grids[0]);
    for (int sweep = 0; sweep < 200; ++sweep) {
      relax<<<kSide, kSide>>>(grids[sweep % 2], grids[1 - sweep % 2]);
    }
    cudaDeviceSynchronize();
    steps_ms.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  std::ranges::sort(steps_ms);
  std::printf("%.4f\n", steps_ms[steps_ms.size() / 2]);
  return cudaGetLastError();
}
