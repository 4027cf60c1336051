#include "record/gpu/pm_devices.hpp"

#include <cuda.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <dlfcn.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/words.hpp"
#include "nvidia/counter_libraries.hpp"
#include "nvidia/cupti_calls.hpp"

namespace warpglass {
namespace {

template <class... Args>
void call_driver(const char* name, Args... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  const auto function =
      reinterpret_cast<CUresult (*)(Args...)>(library ? dlsym(library, name) : nullptr);
  const CUresult result = function ? function(arguments...) : CUDA_ERROR_NO_DEVICE;
  if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_INVALID_DEVICE) {
    fail("there is no such NVIDIA GPU here. `warpglass monitor -L` lists them.");
  }
  if (result != CUDA_SUCCESS) {
    fail("{} failed with CUDA error {}. Run `warpglass doctor`.", name, static_cast<int>(result));
  }
}

std::string uuid_of(CUdevice device) {
  CUuuid uuid{};
  call_driver("cuDeviceGetUuid_v2", &uuid, device);
  std::string name = "GPU";
  for (size_t i = 0; i < sizeof uuid.bytes; ++i) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    name += text("{}{:02x}", starts_group ? "-" : "", static_cast<uint8_t>(uuid.bytes[i]));
  }
  return name;
}

uint16_t machine_number_of(size_t device) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::vector<std::string> ids = split(visible ? visible : "", ',');
  const bool is_number = device < ids.size() && std::isdigit(ids[device][0]) != 0;
  return is_number ? std::strtoul(ids[device].c_str(), nullptr, 10) : device;
}

std::string chip_of(size_t device) {
  return CUPTI_CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params, .deviceIndex = device)
      .pChipName;
}

std::vector<uint8_t> availability_of(size_t device) {
  std::vector<uint8_t> image(
      PM_CALL(GetCounterAvailability, .deviceIndex = device).counterAvailabilityImageSize);
  PM_CALL(GetCounterAvailability, .deviceIndex = device,
          .counterAvailabilityImageSize = image.size(), .pCounterAvailabilityImage = image.data());
  return image;
}

}  // namespace

std::vector<PmDevice> pm_devices() {
  int count = 0;
  call_driver("cuInit", 0U);
  call_driver("cuDeviceGetCount", &count);
  open_counter_library(counter_libraries().host);
  open_counter_library(counter_libraries().target);
  CUPTI_CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params, .pPriv = nullptr);
  std::vector<PmDevice> devices(count);
  for (size_t index = 0; index < devices.size(); ++index) {
    devices[index] = {index, machine_number_of(index), uuid_of(static_cast<CUdevice>(index)),
                      chip_of(index), availability_of(index)};
  }
  return devices;
}

}  // namespace warpglass
