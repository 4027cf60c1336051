#include "nvidia/driver.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>

// Calls a function of libcuda, which has had all of these since long before CUDA 12.
#define CALL_DRIVER(function) reinterpret_cast<decltype(&(function))>(dlsym(library, #function))

namespace warpglass {

bool has_gpu_device() {
  // The second is WSL's.
  return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

std::optional<Driver> query_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) {
    return std::nullopt;
  }
  int version = 0;
  CALL_DRIVER(cuDriverGetVersion)(&version);
  Driver driver{.cuda_major = version / 1000, .cuda_minor = version % 1000 / 10};
  int count = 0;
  if (const CUresult result = CALL_DRIVER(cuInit)(0); result != CUDA_SUCCESS) {
    const char* name = nullptr;
    CALL_DRIVER(cuGetErrorName)(result, &name);
    driver.failure = name ? name : "error " + std::to_string(result);
    return driver;
  }
  CALL_DRIVER(cuDeviceGetCount)(&count);
  for (CUdevice index = 0; index < count; ++index) {
    std::array<char, 256> name{};
    CALL_DRIVER(cuDeviceGetName)(name.data(), name.size() - 1, index);
    DriverDevice& device = driver.devices.emplace_back(name.data());
    const auto attribute = CALL_DRIVER(cuDeviceGetAttribute);
    attribute(&device.compute_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, index);
    attribute(&device.compute_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, index);
  }
  return driver;
}

}  // namespace warpglass
