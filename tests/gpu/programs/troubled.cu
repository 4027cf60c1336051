// CUDA work that checks its own result, for the tests that disturb it. The file `finished` holds
// how many kernels are known to have run, also after a kill.
// usage: troubled [until-input-ends|forks|bad-address|failed-assertion]
#include <cuda_runtime.h>
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cassert>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

constexpr int kBatch = 100;
constexpr int kChildren = 60;

std::atomic<bool> is_done;
std::atomic<long> launched;

__global__ void count(unsigned long long* total) { atomicAdd(total, 1); }
__global__ void insist(bool condition) { assert(condition); }

void run_batch(unsigned long long* total) {
  for (int i = 0; i < kBatch; ++i) {
    count<<<1, 1, 0, cudaStreamPerThread>>>(total);
  }
  cudaStreamSynchronize(cudaStreamPerThread);
  launched += kBatch;
}

void run_batches(unsigned long long* total) {
  const int file = open("finished", O_WRONLY | O_CREAT, 0600);
  do {
    run_batch(total);
    const long finished = launched;
    if (pwrite(file, &finished, sizeof finished, 0) < 0) {
      abort();
    }
    usleep(2000);
  } while (!is_done);
}

// A child may neither use CUDA nor run its exit handlers.
bool fork_children() {
  nvtxRangePushA("forks");
  bool are_well = true;
  for (int i = 0; i < kChildren; ++i) {
    if (fork() == 0) {
      nvtxMarkA("child");
      if (i % 2 == 0) {
        execlp("true", "true", nullptr);
      }
      _exit(0);
    }
    int status = -1;
    wait(&status);
    are_well = are_well && status == 0;
  }
  nvtxRangePop();
  return are_well;
}

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "until-input-ends";
  unsigned long long* total = nullptr;
  cudaMalloc(&total, sizeof *total);
  cudaMemset(total, 0, sizeof *total);
  cudaDeviceSynchronize();
  run_batch(total);
  std::puts("ready");
  std::fflush(stdout);
  bool is_well = true;
  if (mode == "bad-address") {
    count<<<1, 1>>>(nullptr);
  } else if (mode == "failed-assertion") {
    insist<<<1, 1>>>(false);
  } else {
    std::vector<std::jthread> threads(mode == "forks" ? 8 : 1);
    for (std::jthread& thread : threads) {
      thread = std::jthread(run_batches, total);
    }
    is_well = mode == "forks" ? fork_children() : std::getchar() == EOF;
    is_done = true;
  }
  unsigned long long counted = 0;
  const cudaError_t status = cudaMemcpy(&counted, total, sizeof counted, cudaMemcpyDeviceToHost);
  is_well = is_well && counted == static_cast<unsigned long long>(launched);
  std::printf("%s %s %ld\n", cudaGetErrorName(status), is_well ? "right" : "wrong",
              launched.load());
  return is_well ? 0 : 1;
}
