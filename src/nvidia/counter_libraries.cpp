#include "nvidia/counter_libraries.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "nvidia/locate.hpp"

namespace warpglass {
namespace {
namespace fs = std::filesystem;

CounterLibraries find_libraries() {
  for (const Path& host : find_cuda_files("libnvperf_host.so")) {
    const Path folder = host.parent_path();
    for (const char* cupti : {"libcupti.so.13", "libcupti.so.12"}) {
      if (fs::exists(folder / cupti) && fs::exists(folder / "libnvperf_target.so")) {
        const Path checkpoint = folder / "libcheckpoint.so";
        return {
            folder / cupti, host, folder / "libnvperf_target.so",
            fs::exists(checkpoint) ? checkpoint : find_cuda_file("libcheckpoint.so").value_or("")};
      }
    }
  }
  fail(
      "hardware counters need NVIDIA's libnvperf_host.so, which was not found. Install CUPTI 13.1 "
      "(`pip install nvidia-cuda-cupti`, or conda's cuda-cupti-dev), or name its folder in "
      "WARPGLASS_CUDA_PATH.");
}

}  // namespace

const CounterLibraries& counter_libraries() {
  static const CounterLibraries libraries = find_libraries();
  return libraries;
}

void* open_counter_library(const Path& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) {
    fail("cannot load {}. Name a working CUPTI's folder in WARPGLASS_CUDA_PATH.", dlerror());
  }
  return library;
}

}  // namespace warpglass
