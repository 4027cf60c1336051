// What a CUDA file of pairs uses to declare its cases, and its main(). README.md says how to write
// one. The program takes the same arguments as loop.py does after its file.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace pairs {

struct Step {
  std::function<void()> run;
  const float* result = nullptr;  // On the GPU. The fix must leave its first values as they are.
  size_t results = 0;
};

struct Case {
  std::string rules;  // As the items of a JSON list.
  Step (*build)(bool fixed);
};

inline std::map<std::string, Case> cases;
inline std::vector<void*> arrays;

static __global__ void fill(float* values, size_t count) {
  const size_t at = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (at < count) {
    unsigned hash = static_cast<unsigned>(at) * 2654435761U;
    hash = (hash ^ (hash >> 15)) * 2246822519U;
    values[at] = static_cast<float>(hash >> 8) / (1 << 24);
  }
}

// Values from 0 to 1. They are freed after the case.
inline float* floats(size_t count) {
  float* values = nullptr;
  cudaMalloc(&values, count * sizeof(float));
  arrays.push_back(values);
  fill<<<(count + 255) / 256, 256>>>(values, count);
  return values;
}

inline double step_seconds(const Step& step, long count) {
  const auto start = std::chrono::steady_clock::now();
  for (long done = 0; done < count; ++done) {
    step.run();
  }
  cudaDeviceSynchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / count;
}

inline double checksum(const Step& step) {
  std::vector<float> values(std::min<size_t>(step.results, 1 << 16));
  cudaMemcpy(values.data(), step.result, values.size() * sizeof(float), cudaMemcpyDeviceToHost);
  double sum = 0;
  for (const float value : values) {
    sum += std::isfinite(value) ? std::abs(value) : 0;
  }
  return sum;
}

inline void time_loop(const std::string& loop, const Step& step) {
  constexpr long kWarmUpSteps = 3;
  constexpr long kLeastSteps = 12;
  constexpr double kTimedSeconds = 0.15;
  step_seconds(step, 1);
  const double first = step.results > 0 ? checksum(step) : 0;
  const long count = std::lround(kTimedSeconds / step_seconds(step, kWarmUpSteps));
  const double seconds = step_seconds(step, std::max(kLeastSteps, count));
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
    std::printf(R"({"loop": "%s", "error": "%s"})", loop.c_str(), cudaGetErrorName(error));
  } else {
    std::printf(R"({"loop": "%s", "step_ns": %.0f, "checksum": %g})", loop.c_str(), 1e9 * seconds,
                first);
  }
  std::puts("");
  std::fflush(stdout);
}

}  // namespace pairs

// PAIR(name, "rule", ...) { ...; return {step}; } has `fixed` in scope. The rules are the findings
// that name its fix.
#define PAIR(name, ...)                                                    \
  static pairs::Step name(bool fixed);                                     \
  static const bool has_##name =                                           \
      pairs::cases.emplace(#name, pairs::Case{#__VA_ARGS__, name}).second; \
  static pairs::Step name([[maybe_unused]] bool fixed)
#define TUNED(name) PAIR(name, )

int main(int argc, char** argv) {
  std::vector<std::string> loops(argv + 1, argv + argc);
  long steps = 0;
  if (loops.size() > 1 && loops[0] == "--steps") {
    steps = std::atol(loops[1].c_str());
    loops.erase(loops.begin(), loops.begin() + 2);
  }
  for (const auto& [name, each] : loops.empty() ? pairs::cases : decltype(pairs::cases)()) {
    std::printf("{\"case\": \"%s\", \"rules\": [%s]}\n", name.c_str(), each.rules.c_str());
  }
  for (const std::string& loop : loops) {
    const std::string name = loop.substr(0, loop.find(':'));
    if (pairs::cases.count(name) == 0) {
      std::fprintf(stderr, "There is no case %s.\n", name.c_str());
      return 2;
    }
    const pairs::Step step = pairs::cases[name].build(name != loop);
    if (steps > 0) {
      pairs::step_seconds(step, steps);
    } else {
      pairs::time_loop(loop, step);
    }
    std::for_each(pairs::arrays.begin(), pairs::arrays.end(), cudaFree);
    pairs::arrays.clear();
  }
  return loops.empty() || cudaGetLastError() == cudaSuccess ? 0 : 1;
}
