#include "cli/host_options.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/words.hpp"

namespace warpglass {

void HostOptions::declare(Options& options) {
  options.list("-t,--trace", trace, "What to trace: cuda, nvtx or none");
  for (const char* names : {"-s,--sample", "--cpuctxsw", "--cudabacktrace", "--python-backtrace",
                            "--python-sampling", "-b,--backtrace", "--osrt-threshold"}) {
    options.ignored(names, true, "the CPU is not sampled");
  }
}

Words HostOptions::checked_trace() const {
  const Words traced = {"cuda", "nvtx"};
  const Words untraced = {"osrt",   "cublas", "cudnn", "nccl",       "mpi",    "openacc",
                          "opengl", "vulkan", "ucx",   "python-gil", "cuda-hw"};
  Words checked;
  for (const std::string& name : trace) {
    if (std::ranges::count(traced, name) > 0) {
      checked.push_back(name);
    } else if (std::ranges::count(untraced, name) > 0) {
      notice("-t {} has no effect: Warpglass does not trace it.", name);
    } else if (name != "none") {
      fail<UsageError>("-t takes {} or none, not {}.", join(traced, ", "), name);
    }
  }
  return checked;
}

void HostOptions::add_to(RecordingPlan& /*plan*/) const {}

}  // namespace warpglass
