// Launches whose results show whether each ran exactly once. It prints "right" if so.
// usage: launches plain|varying|graph|ranges|held|filled|die REPEATS
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>

namespace {
constexpr int kThreads = 256;
__device__ int variable;
}  // namespace

__global__ void count(int* on_device, int* pinned) {
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    ++*on_device;
    ++*pinned;
    ++variable;
  }
}

__global__ void scale(float* values, int size) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) {
    values[i] = 2 * values[i] + 1;
  }
}

__global__ void fake_all_reduce(int* on_device) { atomicAdd(on_device + 1, 1); }

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "plain";
  const int repeats = argc > 2 ? std::atoi(argv[2]) : 1;
  constexpr int kValues = 1 << 20;
  int* on_device = nullptr;
  int* pinned = nullptr;
  float* values = nullptr;
  void* held = nullptr;
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaMalloc(&on_device, 2 * sizeof(int));
  cudaMemset(on_device, 0, 2 * sizeof(int));
  cudaMalloc(&values, kValues * sizeof(float));
  cudaMallocHost(&pinned, sizeof(int));
  *pinned = 0;
  if (mode == "held" && cudaMalloc(&held, size_t{70} * 1000 * 1000 * 1000) == cudaSuccess) {
    cudaMemset(held, 1, size_t{70} * 1000 * 1000 * 1000);
  }

  // A second thread counts in pinned memory, and notices if a count is ever undone.
  std::atomic<bool> is_done = false;
  bool was_undone = false;
  std::thread filler;
  if (mode == "filled") {
    long* buffer = nullptr;
    cudaMallocHost(&buffer, 1 << 16);
    *buffer = 0;
    filler = std::thread([&, counter = static_cast<volatile long*>(buffer)] {
      for (long expected = 0; !is_done;) {
        *counter = ++expected;
        std::this_thread::yield();
        was_undone = was_undone || *counter != expected;
      }
    });
  }

  const auto step = [&](int size) {
    cudaMemsetAsync(values, 0, kValues * sizeof(float), stream);
    count<<<1, 32, 0, stream>>>(on_device, pinned);
    nvtxRangePushA("inner");
    scale<<<kValues / kThreads / 4, kThreads, 0, stream>>>(values, size);
    nvtxRangePop();
  };
  cudaGraphExec_t graph = nullptr;
  if (mode == "graph") {
    cudaGraph_t captured = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    step(kValues);
    cudaStreamEndCapture(stream, &captured);
    cudaGraphInstantiate(&graph, captured);
    cudaGraphDestroy(captured);
  }
  for (int repeat = 0; repeat < repeats; ++repeat) {
    if (graph != nullptr) {
      cudaGraphLaunch(graph, stream);
    } else {
      step(mode == "growing"                      ? kValues - 1024 * (repeats - 1 - repeat)
           : mode == "varying" && repeat % 2 == 0 ? kValues / 4
                                                  : kValues);
    }
    if (mode == "ranges") {
      fake_all_reduce<<<1, 1, 0, stream>>>(on_device);
    }
  }
  if (mode == "die") {
    std::raise(SIGKILL);
  }

  is_done = true;
  if (filler.joinable()) {
    filler.join();
  }

  int counted = 0;
  int in_variable = 0;
  float first = 0;
  cudaMemcpy(&counted, on_device, sizeof counted, cudaMemcpyDeviceToHost);
  cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost);
  cudaMemcpyFromSymbol(&in_variable, variable, sizeof in_variable);
  const bool is_right = cudaGetLastError() == cudaSuccess && counted == repeats &&
                        *pinned == repeats && in_variable == repeats && first == 1 && !was_undone;
  std::puts(is_right ? "right" : "wrong");
  return is_right ? 0 : 1;
}
