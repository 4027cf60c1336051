#include "counters/local_chip.hpp"

#include <dlfcn.h>
#include <nvml.h>

#include <cstdlib>

#include "base/error.hpp"
#include "gpu/occupancy.hpp"

namespace warpglass {

std::optional<std::string> local_chip() {
  void* nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  const auto call = [&]<class... Args>(const char* name, Args... arguments) {
    const auto function = reinterpret_cast<nvmlReturn_t (*)(Args...)>(dlsym(nvml, name));
    return function != nullptr && function(arguments...) == NVML_SUCCESS;
  };
  if (nvml == nullptr || !call("nvmlInit_v2")) {
    return std::nullopt;
  }
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const auto index = static_cast<unsigned>(std::strtoul(visible ? visible : "", nullptr, 10));
  nvmlDevice_t device = nullptr;
  int major = 0;
  int minor = 0;
  if (call("nvmlDeviceGetHandleByIndex_v2", index, &device)) {
    call("nvmlDeviceGetCudaComputeCapability", device, &major, &minor);
  }
  call("nvmlShutdown");
  if (!architecture_of(major, minor)) {
    return std::nullopt;
  }
  return chip_named(text("{}{}", major, minor));
}

std::string given_or_local_chip(const std::string& given) {
  const std::optional<std::string> chip = given.empty() ? local_chip() : chip_named(given);
  if (!chip) {
    fail<UsageError>("this machine has no supported GPU, so name a chip, as in --chip gh100.");
  }
  return *chip;
}

}  // namespace warpglass
