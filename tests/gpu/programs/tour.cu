// A little of everything that the collector records, in amounts that the tests know.
// usage: tour [all|windows|busy|hang|fault|quit]
#include <cuda.h>
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <nvtx3/nvtx3.hpp>
#include <string>
#include <thread>
#include <vector>

// Their header is not part of the runtime's package.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

constexpr size_t kBytes = 1 << 20;
constexpr long long kMillisecond = 1'000'000;

__global__ void spin(long long ns) {
  long long start = 0;
  long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < ns);
}

template <class Real>
__global__ void scale(Real* x) {
  x[threadIdx.x] *= 2;
}

__global__ void in_graph(float* x) { x[threadIdx.x] += 1; }

__global__ void by_driver() {}

// Three kernels under "layer", then a memset and a kernel under "tail".
cudaGraphExec_t build_graph(cudaStream_t stream, float* device) {
  const nvtx3::scoped_range building{"building"};
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int layer = 0; layer < 3; ++layer) {
    const nvtx3::scoped_range range{"layer"};
    in_graph<<<1, 32, 0, stream>>>(device);
  }
  {
    const nvtx3::scoped_range range{"tail"};
    cudaMemsetAsync(device, 0, 256, stream);
    in_graph<<<1, 32, 0, stream>>>(device);
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&exec, graph);
  return exec;
}

void copy_and_order(cudaStream_t feeder, float* device) {
  float* pinned = nullptr;
  cudaMallocHost(&pinned, kBytes);
  std::vector<char> pageable(kBytes);
  cudaStream_t consumer = nullptr;
  cudaStreamCreate(&consumer);
  cudaEvent_t ready = nullptr;
  cudaEventCreate(&ready);

  const nvtx3::scoped_range range{"copies"};
  cudaMemcpy(device, pageable.data(), kBytes, cudaMemcpyHostToDevice);
  cudaMemcpyAsync(device, pinned, kBytes / 2, cudaMemcpyHostToDevice, feeder);
  spin<<<1, 1, 0, feeder>>>(2 * kMillisecond);
  cudaEventRecord(ready, feeder);
  cudaStreamWaitEvent(consumer, ready);
  scale<<<dim3(2, 3, 4), 64, 1024, consumer>>>(device);
  cudaMemcpyAsync(pinned, device, kBytes / 4, cudaMemcpyDeviceToHost, consumer);
  cudaEventSynchronize(ready);
  cudaStreamSynchronize(consumer);
  cudaFreeHost(pinned);
}

void all(cudaStream_t stream, float* device) {
  copy_and_order(stream, device);
  std::thread([&] {
    const nvtx3::scoped_range range{"worker"};
    scale<<<1, 32, 0, cudaStreamPerThread>>>(reinterpret_cast<double*>(device));
    cudaStreamSynchronize(cudaStreamPerThread);
  }).join();
  cudaFunction_t function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(by_driver));
  cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
  const cudaGraphExec_t graph = build_graph(stream, device);
  for (int replay = 0; replay < 2; ++replay) {
    const nvtx3::scoped_range range{"replay"};
    cudaGraphLaunch(graph, stream);
  }
  cudaDeviceSynchronize();
  cudaFree(device);
}

// Window N holds one graph launch and N other kernels, the last still running when it closes.
void windows(cudaStream_t stream, float* device) {
  const cudaGraphExec_t graph = build_graph(stream, device);
  for (int window = 1; window <= 2; ++window) {
    scale<<<1, 32, 0, stream>>>(device);
    cudaProfilerStart();
    nvtxRangePushA("window");
    cudaGraphLaunch(graph, stream);
    for (int i = 0; i < window; ++i) {
      spin<<<1, 1, 0, stream>>>(20 * kMillisecond);
    }
    nvtxRangePop();
    cudaProfilerStop();
    scale<<<1, 32, 0, stream>>>(device);
    cudaDeviceSynchronize();
    usleep(50'000);
  }
}

// Queues 60 kernels of 40 ms at once, and dies when 50 have finished.
void busy(cudaStream_t stream) {
  cudaEvent_t most_done = nullptr;
  cudaEventCreate(&most_done);
  for (int i = 1; i <= 60; ++i) {
    spin<<<1, 1, 0, stream>>>(40 * kMillisecond);
    if (i == 50) {
      cudaEventRecord(most_done, stream);
    }
  }
  cudaEventSynchronize(most_done);
  raise(SIGKILL);
}

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "all";
  float* device = nullptr;
  cudaMalloc(&device, kBytes);
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  nvtxNameCudaStreamA(stream, "feeder");
  if (mode == "all") {
    all(stream, device);
  } else if (mode == "windows") {
    windows(stream, device);
  } else if (mode == "busy") {
    busy(stream);
  } else {
    for (int i = 0; i < 100; ++i) {
      scale<<<1, 32, 0, stream>>>(device);
    }
    if (mode == "hang") {
      spin<<<1, 1, 0, stream>>>(4000 * kMillisecond);
      alarm(2);
    } else if (mode == "fault") {
      // A fault takes with it the times that CUPTI has not yet fetched from the GPU.
      sleep(1);
      scale<<<1, 32, 0, stream>>>(static_cast<float*>(nullptr));
    }
    const nvtx3::scoped_range range{"waiting"};
    cudaDeviceSynchronize();
    if (mode == "quit") {
      _exit(0);
    }
  }
  const cudaError_t status = cudaGetLastError();
  std::printf("%s\n", cudaGetErrorName(status));
  return status == cudaSuccess ? 0 : 1;
}
