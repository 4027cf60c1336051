// The loops of examples/launch_storm.cu, a turn at a time, as bench/paired.py drives them.
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

constexpr int kLaunches = 20'000;
constexpr int kGraphNodes = 100;
constexpr int kGraphLaunches = 400;
constexpr int kCheapCalls = 100'000;

__global__ void empty_kernel() {}

template <class Body>
double mean_ns(int repeats, Body body) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) {
    body();
  }
  cudaDeviceSynchronize();
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / repeats;
}

double resident_mb() {
  long pages = 0;
  FILE* file = std::fopen("/proc/self/statm", "r");
  const bool is_read = std::fscanf(file, "%*d %ld", &pages) == 1;
  std::fclose(file);
  return is_read ? pages * sysconf(_SC_PAGESIZE) / 1e6 : 0;
}

int main() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  const auto launch = [&] { empty_kernel<<<1, 32, 0, stream>>>(); };
  launch();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < kGraphNodes; ++i) {
    launch();
  }
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&exec, graph);

  const auto take_turn = [&](FILE* out) {
    int device = 0;
    const double launch_ns = mean_ns(kLaunches, launch);
    const double graph_ns = mean_ns(kGraphLaunches, [&] { cudaGraphLaunch(exec, stream); });
    const double call_ns = mean_ns(kCheapCalls, [&] { cudaGetDevice(&device); });
    const double range_ns = mean_ns(kLaunches, [] {
      nvtxRangePushA("range");
      nvtxRangePop();
    });
    std::fprintf(out,
                 R"({"launch": %f, "node": %f, "call": %f, "range": %f, "mb": %f})"
                 "\n",
                 launch_ns, graph_ns / kGraphNodes, call_ns, range_ns, resident_mb());
  };
  nvtxRangePushA("warm-up");
  take_turn(stderr);
  nvtxRangePop();
  std::puts("ready");
  while (std::fflush(stdout) == 0 && std::getchar() != EOF) {
    take_turn(stdout);
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
