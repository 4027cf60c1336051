// Work whose true rates are known, for the GPU samplers, and a hang for the flight recorder.
//
// usage: live limits | hang | threads | (loop | graphs | load) SECONDS [PAUSE_MS]

#include <mma.h>
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

constexpr size_t kCopyBytes = size_t{8} << 30;
constexpr size_t kUploadBytes = size_t{256} << 20;
constexpr int kThreads = 256;

__global__ void copy(const float4* from, float4* to) {
  const size_t index = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  to[index] = from[index];
}

template <class Real>
__global__ void multiply(Real* out, int rounds) {
  Real sums[4] = {1, 2, 3, 4};
  const Real factor = threadIdx.x;
#pragma unroll 32
  for (int round = 0; round < rounds; ++round) {
    for (Real& sum : sums) {
      sum = sum * factor + 1;
    }
  }
  out[threadIdx.x] = sums[0] + sums[1] + sums[2] + sums[3];
}

__global__ void multiply_tiles(float* out, int rounds) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(left, half(1));
  fill_fragment(right, half(1));
  fill_fragment(sum, 0);
  for (int round = 0; round < rounds; ++round) {
    mma_sync(sum, left, right, sum);
  }
  store_matrix_sync(out, sum, 16, mem_row_major);
}

__global__ void chase(unsigned* zeros, unsigned steps) {
  unsigned at = 0;
  for (unsigned step = 0; step < steps; ++step) {
    at += zeros[at] + 1024;
  }
  zeros[0] = at;
}

__global__ void tick() {}

__global__ void wait_for_host(const volatile int* is_released) {
  while (*is_released == 0) {
  }
}

void rest() {
  cudaDeviceSynchronize();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

void run_limits() {
  float4* from = nullptr;
  float4* to = nullptr;
  void* pinned = nullptr;
  cudaMalloc(&from, kCopyBytes);
  cudaMalloc(&to, kCopyBytes);
  cudaMallocHost(&pinned, kUploadBytes);
  cudaMemset(from, 0, kCopyBytes);
  nvtxRangePushA("copies");
  for (int repeat = 0; repeat < 3; ++repeat) {
    copy<<<kCopyBytes / sizeof(float4) / kThreads, kThreads>>>(from, to);
  }
  nvtxRangePop();
  rest();
  multiply<<<4096, kThreads>>>(reinterpret_cast<float*>(to), 32768);
  multiply<<<4096, kThreads>>>(reinterpret_cast<double*>(to), 16384);
  multiply_tiles<<<4096, kThreads>>>(reinterpret_cast<float*>(to), 4096);
  chase<<<1, 1>>>(reinterpret_cast<unsigned*>(from), 20000);
  rest();
  cudaMemcpy(to, pinned, kUploadBytes, cudaMemcpyHostToDevice);
  rest();
  copy<<<kCopyBytes / sizeof(float4) / kThreads, kThreads>>>(from, to);
  rest();
}

// Hangs until a line comes, or standard input ends.
void run_hang() {
  int* is_released = nullptr;
  cudaMallocHost(&is_released, sizeof(int));
  *is_released = 0;
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  tick<<<1, 1, 0, stream>>>();
  rest();
  std::thread releaser([&] {
    std::getchar();
    *is_released = 1;
  });
  nvtxRangePushA("step");
  wait_for_host<<<1, 1, 0, stream>>>(is_released);
  tick<<<1, 1, 0, stream>>>();
  tick<<<1, 1, 0, stream>>>();
  std::puts("ready");
  std::fflush(stdout);
  cudaStreamSynchronize(stream);
  nvtxRangePop();
  releaser.join();
}

// Two threads launch without pause, and a third now and then, until standard input ends.
void run_threads() {
  std::atomic<bool> is_ending = false;
  const auto launch = [&](int pause_us) {
    while (!is_ending) {
      for (int repeat = 0; repeat < 20; ++repeat) {
        tick<<<1, 1, 0, cudaStreamPerThread>>>();
      }
      cudaStreamSynchronize(cudaStreamPerThread);
      std::this_thread::sleep_for(std::chrono::microseconds(pause_us));
    }
  };
  rest();
  std::thread threads[] = {std::thread(launch, 0), std::thread(launch, 0),
                           std::thread(launch, 1000)};
  std::puts("ready");
  std::fflush(stdout);
  std::getchar();
  is_ending = true;
  for (std::thread& thread : threads) {
    thread.join();
  }
}

void run_loop(const std::string& mode, double seconds, double pause_ms) {
  const size_t bytes = mode == "load" ? 1 << 30 : 4096;
  float4* memory = nullptr;
  cudaMalloc(&memory, 2 * bytes);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  const auto launch_copies = [&] {
    const size_t count = bytes / sizeof(float4);
    for (int launch = 0; launch < 50; ++launch) {
      copy<<<count / kThreads, kThreads, 0, stream>>>(memory, memory + count);
    }
  };
  cudaGraphExec_t copies = nullptr;
  if (mode == "graphs") {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    launch_copies();
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&copies, graph);
  }
  std::puts("ready");
  std::fflush(stdout);
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (std::chrono::steady_clock::now() < end) {
    nvtxRangePushA("step");
    if (copies != nullptr) {
      cudaGraphLaunch(copies, stream);
    } else {
      launch_copies();
    }
    cudaDeviceSynchronize();
    nvtxRangePop();
    std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(pause_ms));
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "limits") {
    run_limits();
  } else if (mode == "hang") {
    run_hang();
  } else if (mode == "threads") {
    run_threads();
  } else {
    const auto number = [&](int index, double otherwise) {
      return argc > index ? std::strtod(argv[index], nullptr) : otherwise;
    };
    run_loop(mode, number(2, 1), number(3, 0.5));
  }
  return cudaGetLastError();
}
