// Ten more CPU-GPU bottlenecks, each with its fix, in other shapes than those of pipelines.cu. Each
// case runs in an NVTX range of its own name and prints that range's wall time.
// usage: patterns {CASE|all} [fixed]
#include <cuda_runtime.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <nvtx3/nvtx3.hpp>
#include <string>
#include <thread>
#include <vector>

using Clock = std::chrono::steady_clock;
constexpr int kBlock = 128;
constexpr int kItems = 1 << 23;
constexpr size_t kBytes = kItems * sizeof(float);

__global__ void smooth(const float* in, float* out, int items) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = (in[max(i - 1, 0)] + in[i] + in[min(i + 1, items - 1)]) / 3;
}

__global__ void react(float* x, int rounds) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float a = x[i];
  for (int r = 0; r < rounds; ++r) {
    a = a * 0.5F + 0.25F;
  }
  x[i] = a;
}

__global__ void limit(float* x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = fminf(x[i], 1);
}

__attribute__((noinline)) void compute_for(int microseconds) {
  const auto end = Clock::now() + std::chrono::microseconds(microseconds);
  while (Clock::now() < end) {
  }
}

struct Setup {
  bool fixed;
  float* a;
  float* b;
  float* pinned;
  std::vector<float> pageable;
  cudaStream_t streams[3];
  cudaGraphExec_t ten_steps;
  FILE* file;

  void run_react(int items, int rounds, cudaStream_t stream, float* x) const {
    react<<<items / kBlock, kBlock, 0, stream>>>(x, rounds);
  }
  void run_smooth(int items) const {
    smooth<<<items / kBlock, kBlock, 0, streams[0]>>>(a, b, items);
  }
  void small_step() const {
    constexpr int kSmall = 1 << 15;
    run_smooth(kSmall);
    run_react(kSmall, 20, streams[0], b);
    limit<<<kSmall / kBlock, kBlock, 0, streams[0]>>>(b);
  }
};

// A wait after every stage, as left behind by debugging.
void stages(Setup& s) {
  for (int step = 0; step < 300; ++step) {
    s.run_smooth(kItems);
    if (!s.fixed) {
      cudaStreamSynchronize(s.streams[0]);
    }
    compute_for(40);
    s.run_react(kItems, 150, s.streams[0], s.b);
    if (!s.fixed) {
      cudaStreamSynchronize(s.streams[0]);
    }
  }
}

// A solver that checks for convergence in every iteration, or in every hundredth.
void residual(Setup& s) {
  for (int step = 0; step < 1000; ++step) {
    s.run_smooth(kItems / 2);
    if (!s.fixed || step % 100 == 99) {
      float value = 0;
      cudaMemcpyAsync(&value, s.b, sizeof value, cudaMemcpyDeviceToHost, s.streams[0]);
      cudaStreamSynchronize(s.streams[0]);
    }
  }
}

// A matrix that is uploaded row by row.
void rows(Setup& s) {
  constexpr int kRows = 256;
  constexpr int kRow = 512;
  for (int frame = 0; frame < 20; ++frame) {
    for (int row = 0; row < (s.fixed ? 1 : kRows); ++row) {
      cudaMemcpyAsync(s.a + row * kRow, s.pinned + row * kRow,
                      kRow * sizeof(float) * (s.fixed ? kRows : 1), cudaMemcpyHostToDevice,
                      s.streams[0]);
    }
    s.run_react(kItems, 800, s.streams[0], s.a);
  }
}

// Frames that are fetched into ordinary memory.
void frames(Setup& s) {
  for (int frame = 0; frame < 30; ++frame) {
    s.run_react(kItems, 1500, nullptr, s.a);
    cudaMemcpy(s.fixed ? s.pinned : s.pageable.data(), s.a, kBytes / 4, cudaMemcpyDeviceToHost);
  }
}

// Blocking uploads in the default stream.
void uploads(Setup& s) {
  constexpr int kPart = kItems / 4;
  for (int part = 0; part < 60; ++part) {
    float* target = s.a + part % 3 * kPart;
    cudaStream_t stream = s.fixed ? s.streams[part % 3] : nullptr;
    if (s.fixed) {
      cudaMemcpyAsync(target, s.pinned, kBytes / 4, cudaMemcpyHostToDevice, stream);
    } else {
      cudaMemcpy(target, s.pinned, kBytes / 4, cudaMemcpyHostToDevice);
    }
    s.run_react(kPart, 4000, stream, target);
  }
}

// A pinned staging buffer for every message.
void staging(Setup& s) {
  constexpr size_t kMessage = 1 << 20;
  for (int message = 0; message < 40; ++message) {
    float* buffer = s.pinned;
    if (!s.fixed) {
      cudaMallocHost(&buffer, 8 * kMessage);
    }
    cudaMemcpyAsync(s.a, buffer, kMessage, cudaMemcpyHostToDevice, s.streams[0]);
    s.run_react(kItems, 2500, s.streams[0], s.a);
    if (!s.fixed) {
      cudaFreeHost(buffer);
    }
  }
}

// A table that is read from its file again in every step.
void reread(Setup& s) {
  for (int step = 0; step < 40; ++step) {
    if (!s.fixed && pread(fileno(s.file), s.pageable.data(), kBytes / 2, 0) < 0) {
      perror("pread");
    }
    s.run_react(kItems, 2000, s.streams[0], s.a);
  }
}

// Three short kernels in each time step.
void timesteps(Setup& s) {
  for (int step = 0; step < 1500; ++step) {
    if (!s.fixed) {
      s.small_step();
    } else if (step % 10 == 0) {
      cudaGraphLaunch(s.ten_steps, s.streams[0]);
    }
  }
}

__attribute__((noinline)) void decode_batch() {
  compute_for(2000);
  asm volatile("");  // Keeps this frame on the stack.
}

// The launching thread sleeps while one producer, or six, decode its batches.
void producer(Setup& s) {
  constexpr int kBatches = 60;
  const int count = s.fixed ? 6 : 1;
  std::mutex mutex;
  std::condition_variable arrived;
  int ready = 0;
  std::vector<std::jthread> producers;
  for (int t = 0; t < count; ++t) {
    producers.emplace_back([&] {
      for (int batch = 0; batch < kBatches / count; ++batch) {
        decode_batch();
        const std::lock_guard hold(mutex);
        ++ready;
        arrived.notify_one();
      }
    });
  }
  for (int batch = 0; batch < kBatches; ++batch) {
    std::unique_lock hold(mutex);
    arrived.wait(hold, [&] { return ready > batch; });
    hold.unlock();
    s.run_react(kItems, 2500, s.streams[0], s.a);
  }
}

// A reporting thread, which never calls CUDA, formats its text while it holds the feeder's lock.
void reporter(Setup& s) {
  std::mutex mutex;
  const std::jthread reporting([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      std::unique_lock hold(mutex);
      if (s.fixed) {
        hold.unlock();
      }
      compute_for(3000);
      hold = {};
      usleep(1000);
    }
  });
  for (int step = 0; step < 200; ++step) {
    compute_for(100);
    const std::lock_guard hold(mutex);
    s.run_react(kItems, 500, s.streams[0], s.a);
  }
}

void prepare(Setup& s) {
  cudaMalloc(&s.a, kBytes);
  cudaMalloc(&s.b, kBytes);
  cudaMallocHost(&s.pinned, kBytes);
  memset(s.pinned, 0, kBytes);
  cudaMemset(s.a, 0, kBytes);
  s.pageable.assign(kItems, 1);
  s.file = tmpfile();
  fwrite(s.pageable.data(), 1, kBytes, s.file);
  fflush(s.file);
  for (cudaStream_t& stream : s.streams) {
    cudaStreamCreate(&stream);
  }
  s.small_step();
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(s.streams[0], cudaStreamCaptureModeGlobal);
  for (int step = 0; step < 10; ++step) {
    s.small_step();
  }
  cudaStreamEndCapture(s.streams[0], &graph);
  cudaGraphInstantiate(&s.ten_steps, graph);
  cudaDeviceSynchronize();
}

int main(int argc, char** argv) {
  const std::pair<std::string, void (*)(Setup&)> cases[] = {
      {"stages", stages},     {"residual", residual}, {"rows", rows},     {"frames", frames},
      {"uploads", uploads},   {"staging", staging},   {"reread", reread}, {"timesteps", timesteps},
      {"producer", producer}, {"reporter", reporter}};
  const std::string wanted = argc > 1 ? argv[1] : "";
  Setup setup{.fixed = argc > 2};
  int runs = 0;
  for (const auto& [name, run] : cases) {
    if (wanted != name && wanted != "all") {
      continue;
    }
    if (runs++ == 0) {
      prepare(setup);
    }
    const auto start = Clock::now();
    {
      const nvtx3::scoped_range range{name.c_str()};
      run(setup);
      cudaDeviceSynchronize();
    }
    printf("%s %s: %.2f ms\n", name.c_str(), setup.fixed ? "fixed" : "slow",
           std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
  if (runs == 0) {
    fputs("usage: patterns CASE [fixed], where CASE is all", stderr);
    for (const auto& [name, run] : cases) {
      fprintf(stderr, ", %s", name.c_str());
    }
    fputs("\n", stderr);
    return 2;
  }
  return cudaGetLastError() != cudaSuccess;
}
