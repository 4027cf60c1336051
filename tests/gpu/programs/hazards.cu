// Ordinary programs that a profiler can harm. Each checks itself, and prints "CASE: ok" if it ran
// as it would alone. usage: hazards CASE
#include <cuda.h>
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <thread>

namespace {

constexpr int kSteps = 150;
constexpr int kValues = 1 << 23;
constexpr int kThreads = 256;

__device__ int gave_up;
__device__ int works_done;

__global__ void smooth(float* data) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = data[i];
  for (int round = 0; round < 6000; ++round) {
    value = value * 0.999F + 0.001F;
  }
  data[i] = value;
  if (i == 0) {
    atomicAdd(&works_done, 1);
  }
}

// It gives up at last, so that a deadlock shows as a wrong result and leaves no kernel spinning.
__global__ void wait_for(volatile int* flag, int wanted, int seconds = 1) {
  const long long deadline = clock64() + seconds * 2'000'000'000LL;
  while (*flag < wanted && !gave_up) {
    gave_up = clock64() > deadline;
  }
}

__global__ void publish(volatile int* flag, int value) { *flag = value; }

// For a graph, whose arguments do not change: each launch takes the next step.
__global__ void wait_for_next(volatile int* flag, int* step) {
  const long long deadline = clock64() + 2'000'000'000;
  for (++*step; *flag < *step && !gave_up;) {
    gave_up = clock64() > deadline;
  }
}

__global__ void publish_next(int* flag) { atomicAdd(flag, 1); }

__global__ void announce(float* data, int step) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int round = 0; round < 12000; ++round) {
    data[i] = data[i] * 0.999F + 0.001F;
  }
  if (i == 0) {
    printf("step %d\n", step);
  }
}

float* data;
int* on_device;  // These two are zeroed.
volatile int* mapped;
cudaStream_t first;
cudaStream_t second;
std::atomic<int> works_issued;
const char* own_path;

void work(cudaStream_t stream = first) {
  smooth<<<kValues / kThreads, kThreads, 0, stream>>>(data);
  ++works_issued;
}

void pause_ms(int ms) { std::this_thread::sleep_for(std::chrono::milliseconds(ms)); }

void repeat(const auto& step) {
  for (int number = 1; number <= kSteps; ++number) {
    step(number);
    cudaStreamSynchronize(first);
    cudaStreamSynchronize(second);
  }
}

// What `enqueue` puts on the first stream. The work that it counts is that of one launch.
cudaGraphExec_t captured(const auto& enqueue) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  enqueue();
  cudaStreamEndCapture(first, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphDestroy(graph);
  works_issued = works_issued * kSteps;
  return executable;
}

// Fills its result file as it goes.
bool output() {
  FILE* results = std::fopen("results.txt", "w");
  repeat([&](int step) {
    work();
    std::fprintf(results, "%d\n", step);
  });
  return std::fclose(results) == 0;
}

// Appends a line for each run, as a job that charges, posts or resumes does.
bool ledger() {
  FILE* runs = std::fopen("ledger.txt", "a");
  std::fputs("ran\n", runs);
  for (int step = 0; step < 2 * kSteps; ++step) {
    work();
  }
  return std::fclose(runs) == 0;
}

// A kernel waits for a flag that the launching thread sets after the launch.
bool handshake() {
  repeat([](int step) {
    wait_for<<<1, 1, 0, first>>>(mapped, step);
    pause_ms(1);
    *mapped = step;
    work();
  });
  return true;
}

// A kernel waits for a later launch in another stream, in every `period`th step.
bool pair(int period) {
  repeat([&](int step) {
    wait_for<<<1, 1, 0, first>>>(on_device, step % period == 0 ? step : 0);
    work(second);
    publish<<<1, 1, 0, second>>>(on_device, step);
  });
  return true;
}

// A second thread counts in a small pinned buffer, which no kernel touches.
bool mailbox() {
  std::atomic<bool> is_done = false;
  int own = 0;
  std::thread counting([&] {
    for (; !is_done; ++own) {
      *mapped = *mapped + 1;
      pause_ms(1);
    }
  });
  repeat([](int) { work(); });
  is_done = true;
  counting.join();
  return *mapped == own;
}

bool prints() {
  repeat([](int step) { announce<<<kValues / kThreads / 2, kThreads, 0, first>>>(data, step); });
  return true;
}

// One kernel runs from the first step to the last.
bool persistent() {
  cudaStream_t own = nullptr;
  cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
  wait_for<<<1, 1, 0, own>>>(mapped, 1, 20);
  repeat([](int) { work(); });
  *mapped = 1;
  return true;
}

// Another process writes this one's device memory in every step, and a kernel waits for that.
bool peer() {
  cudaIpcMemHandle_t handle;
  int orders[2];
  if (cudaIpcGetMemHandle(&handle, on_device) != cudaSuccess || pipe(orders) != 0) {
    return false;
  }
  const pid_t child = vfork();
  if (child == 0) {
    dup2(orders[0], STDIN_FILENO);
    close(orders[1]);
    execl(own_path, own_path, "serve", nullptr);
    _exit(1);
  }
  bool is_sent = write(orders[1], &handle, sizeof handle) == sizeof handle;
  repeat([&](int step) {
    wait_for<<<1, 1, 0, first>>>(on_device, step, step == 1 ? 20 : 5);
    is_sent &= write(orders[1], &step, sizeof step) == sizeof step;
    work();
  });
  close(orders[1]);
  int status = 1;
  waitpid(child, &status, 0);
  return is_sent && status == 0;
}

int serve() {
  cudaIpcMemHandle_t handle;
  void* flag = nullptr;
  if (read(STDIN_FILENO, &handle, sizeof handle) != sizeof handle ||
      cudaIpcOpenMemHandle(&flag, handle, cudaIpcMemLazyEnablePeerAccess) != cudaSuccess) {
    return 1;
  }
  for (int step = 0; read(STDIN_FILENO, &step, sizeof step) == sizeof step;) {
    cudaMemcpy(flag, &step, sizeof step, cudaMemcpyHostToDevice);
  }
  return cudaDeviceSynchronize();
}

// A graph's host node waits for the thread that launched the graph.
bool host_node() {
  static std::atomic<int> launched;
  static std::atomic<int> calls;
  static std::atomic<bool> timed_out;
  cudaGraphExec_t graph = captured([] {
    work();
    const cudaHostFn_t wait = [](void*) {
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
      for (++calls; launched < calls && !timed_out;) {
        timed_out = std::chrono::steady_clock::now() > deadline;
      }
    };
    cudaLaunchHostFunc(first, wait, nullptr);
    work();
  });
  repeat([&](int step) {
    cudaGraphLaunch(graph, first);
    launched = step;
  });
  return calls == kSteps && !timed_out;
}

// One branch of a graph waits for the other.
bool branches() {
  cudaEvent_t edge = nullptr;
  cudaEventCreateWithFlags(&edge, cudaEventDisableTiming);
  cudaGraphExec_t graph = captured([&] {
    cudaEventRecord(edge, first);
    cudaStreamWaitEvent(second, edge);
    wait_for_next<<<1, 1, 0, first>>>(on_device, on_device + 1);
    work(second);
    publish_next<<<1, 1, 0, second>>>(on_device);
    cudaEventRecord(edge, second);
    cudaStreamWaitEvent(first, edge);
  });
  repeat([&](int) { cudaGraphLaunch(graph, first); });
  return true;
}

// A stream waits for a value that the host writes once it has launched the work behind it.
bool gated() {
  repeat([](int step) {
    cuStreamWaitValue32(first, reinterpret_cast<CUdeviceptr>(mapped), step,
                        CU_STREAM_WAIT_VALUE_GEQ);
    work();
    *mapped = step;
  });
  return true;
}

// One thread blocks behind a kernel, which waits for another thread's launch.
bool blocked(bool in_copy) {
  std::atomic<int> waiting = 0;
  std::atomic<bool> has_stream = false;
  std::thread other([&] {
    cudaStreamSynchronize(cudaStreamPerThread);
    has_stream = true;
    for (int step = 1; step <= kSteps; ++step) {
      while (waiting < step) {
        std::this_thread::yield();
      }
      work(second);
      wait_for<<<1, 1, 0, cudaStreamPerThread>>>(on_device, 0);
      publish<<<1, 1, 0, second>>>(on_device, step);
    }
  });
  while (!has_stream) {
    std::this_thread::yield();
  }
  bool is_right = true;
  repeat([&](int step) {
    int seen = in_copy ? 0 : step;
    wait_for<<<1, 1, 0, first>>>(on_device, step);
    waiting = step;
    if (in_copy) {
      cudaMemcpyAsync(&seen, on_device, sizeof seen, cudaMemcpyDeviceToHost, first);
    }
    is_right &= seen == step;
  });
  other.join();
  return is_right;
}

// Another thread captures graphs all the while, which any wait for the whole device would spoil.
bool captures() {
  std::atomic<bool> is_done = false;
  std::atomic<bool> is_spoilt = false;
  std::thread other([&] {
    cudaStream_t own = nullptr;
    cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
    while (!is_done) {
      cudaGraph_t graph = nullptr;
      cudaStreamBeginCapture(own, cudaStreamCaptureModeThreadLocal);
      publish<<<1, 1, 0, own>>>(on_device, 1);
      pause_ms(1);
      is_spoilt = cudaStreamEndCapture(own, &graph) != cudaSuccess || is_spoilt;
      cudaGraphDestroy(graph);
      pause_ms(2);
    }
  });
  repeat([](int) { work(); });
  is_done = true;
  other.join();
  return !is_spoilt;
}

// Tries a launch that asks for too much shared memory, as a search for the best tiles does.
bool refused() {
  bool is_right = true;
  repeat([&](int) {
    smooth<<<kValues / kThreads, kThreads, 100'000, first>>>(data);
    is_right &= cudaGetLastError() == cudaErrorInvalidValue;
    work();
  });
  return is_right;
}

// Loading a kernel at its first launch waits for the device, also with no profiler.
void set_up() {
  cudaMalloc(&data, kValues * sizeof(float));
  cudaMemset(data, 0, kValues * sizeof(float));
  cudaMalloc(&on_device, 64);
  cudaMemset(on_device, 0, 64);
  cudaHostAlloc(const_cast<int**>(&mapped), 64, cudaHostAllocMapped);
  *mapped = 0;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaFuncAttributes unused;
  cudaFuncGetAttributes(&unused, smooth);
  cudaFuncGetAttributes(&unused, publish);
  cudaDeviceSynchronize();
  wait_for<<<1, 1>>>(on_device, 0);
  cudaDeviceSynchronize();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, bool (*)()> cases = {{"output", output},
                                                   {"ledger", ledger},
                                                   {"handshake", handshake},
                                                   {"pair", [] { return pair(1); }},
                                                   {"seldom", [] { return pair(7); }},
                                                   {"mailbox", mailbox},
                                                   {"printf", prints},
                                                   {"persistent", persistent},
                                                   {"peer", peer},
                                                   {"host-node", host_node},
                                                   {"branches", branches},
                                                   {"gated", gated},
                                                   {"blocked-copy", [] { return blocked(true); }},
                                                   {"blocked-sync", [] { return blocked(false); }},
                                                   {"captures", captures},
                                                   {"refused", refused}};
  const std::string name = argc > 1 ? argv[1] : "";
  own_path = argv[0];
  if (!cases.contains(name)) {
    return name == "serve" ? serve() : 2;
  }
  set_up();
  const bool is_right = cases.at(name)();
  cudaDeviceSynchronize();
  const cudaError_t status = cudaGetLastError();
  int deadlocked = 0;
  int done = 0;
  cudaMemcpyFromSymbol(&deadlocked, gave_up, sizeof deadlocked);
  cudaMemcpyFromSymbol(&done, works_done, sizeof done);
  const char* outcome = status != cudaSuccess  ? cudaGetErrorName(status)
                        : deadlocked != 0      ? "a kernel would have waited for ever"
                        : done != works_issued ? "kernels ran too often or too seldom"
                        : is_right             ? "ok"
                                               : "wrong";
  std::printf("%s: %s\n", name.c_str(), outcome);
  if (std::string(outcome) == "ok") {
    return 0;
  }
  // The tests keep this stream in a file, beside the report.
  std::fprintf(stderr, "%s: %s, after %d of %d\n", name.c_str(), outcome, done,
               works_issued.load());
  return 1;
}
