// Devices as NVIDIA's management library sees them. Only its reading functions are ever called.
#pragma once

#include <set>
#include <span>
#include <string_view>

#include "base/result.hpp"

struct nvmlDevice_st;

namespace warpglass {

struct GpuProcess {
  int64_t pid = 0;
  std::string name;  // Empty where the process is outside this container.
  std::string kind;  // C for compute, G for graphics, or C+G.
  Value memory_mib;
};

struct NvmlDevice {
  nvmlDevice_st* handle = nullptr;  // Null for a device that has fallen off the bus.
  int index = 0;

  // By a name of device_fields(). Unknown where the device or its driver lacks the value.
  Value read(std::string_view field) const;
  std::vector<GpuProcess> processes() const;
  std::set<int64_t> compute_pids() const;
  // Whether one of these has run kernels since then. True where the device does not tell.
  bool may_have_run(const std::set<int64_t>& pids, int64_t since_unix_ns) const;
  // Why its clocks are held down now, in words.
  std::vector<std::string> throttle_reasons() const;
};

// One thing that can be read, under the name that nvidia-smi's queries give it.
struct DeviceField {
  std::string_view name;
  std::string_view alias;
  std::string_view unit;
  std::string_view help;
  Value (*read)(const NvmlDevice&);
};

std::span<const DeviceField> device_fields();
// Null for an unknown name.
const DeviceField* find_device_field(std::string_view name);

// A quick look that starts nothing.
bool has_nvml();

// Starts NVML. Fails with the reason where there is no driver.
std::vector<NvmlDevice> nvml_devices();

// Those that CUDA_VISIBLE_DEVICES allows, in CUDA's order. A MIG instance stands for its GPU.
std::vector<NvmlDevice> visible_nvml_devices();

// By its index, its PCI address, or its UUID's beginning. Null if there is none.
const NvmlDevice* find_device(std::span<const NvmlDevice> devices, const std::string& id);

}  // namespace warpglass
