// The loops of examples/launch_storm.cu, a turn at a time, as bench/paired.py drives them.
//
// usage: storm_turns [launches | LIBRARY]
//
// With either argument, a turn only launches. With the library of watch_switch.cpp, it does so with
// watching on and off by turns.
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

constexpr int kLaunches = 20'000;
constexpr int kGraphNodes = 100;
constexpr int kGraphLaunches = 400;
constexpr int kCheapCalls = 100'000;
constexpr int kPairs = 20;
constexpr int kLaunchesInPair = 2000;  // For each half.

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

void take_switched_turn(int (*switch_watching)(bool), const auto& launch) {
  std::string times[2];
  for (int pair = 0; pair < kPairs; ++pair) {
    const bool is_first_on = std::rand() % 2 == 0;
    for (const bool is_on : {is_first_on, !is_first_on}) {
      switch_watching(is_on);
      times[is_on] += (pair > 0 ? "," : "") + std::to_string(mean_ns(kLaunchesInPair, launch));
    }
  }
  std::printf(R"({"on": [%s], "off": [%s], "strays": %d})"
              "\n",
              times[1].c_str(), times[0].c_str(), switch_watching(true));
}

int main(int argc, char** argv) {
  const bool only_launches = argc > 1 && std::string(argv[1]) == "launches";
  const bool is_switched = argc > 1 && !only_launches;
  const auto switch_watching = reinterpret_cast<int (*)(bool)>(
      is_switched ? dlsym(dlopen(argv[1], RTLD_NOW), "switch_watching") : nullptr);
  if (is_switched && switch_watching == nullptr) {
    std::fprintf(stderr, "storm_turns: %s is not the library of watch_switch.cpp\n", argv[1]);
    return 2;
  }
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
    if (only_launches) {
      std::printf("{\"launch\": %f}\n", mean_ns(kLaunches, launch));
    } else if (is_switched) {
      take_switched_turn(switch_watching, launch);
    } else {
      take_turn(stdout);
    }
  }
  return cudaGetLastError() == cudaSuccess ? 0 : 1;
}
