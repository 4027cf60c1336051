#include "nvidia/nvml.hpp"

#include <dlfcn.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "nvidia/nvml_library.hpp"

namespace warpglass {
namespace {

void* library() {
  static void* const handle = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  return handle;
}

std::string describe(nvmlReturn_t result) {
  const auto error_text =
      reinterpret_cast<decltype(&nvmlErrorString)>(nvml_symbol("nvmlErrorString"));
  return error_text != nullptr ? error_text(result) : text("error {}", static_cast<int>(result));
}

std::vector<nvmlProcessInfo_t> running(const char* function, nvmlDevice_t device) {
  std::vector<nvmlProcessInfo_t> found(64);
  unsigned count = found.size();
  nvmlReturn_t result = call_nvml(function, device, &count, found.data());
  if (result == NVML_ERROR_INSUFFICIENT_SIZE) {
    // More may start before the second call.
    count *= 2;
    found.resize(count);
    result = call_nvml(function, device, &count, found.data());
  }
  found.resize(result == NVML_SUCCESS ? count : 0);
  return found;
}

GpuProcess process_of(const nvmlProcessInfo_t& info, const char* kind) {
  std::array<char, 256> name{};
  call_nvml("nvmlSystemGetProcessName", info.pid, name.data(), unsigned{name.size() - 1});
  const bool has_memory = static_cast<int64_t>(info.usedGpuMemory) != NVML_VALUE_NOT_AVAILABLE;
  return {info.pid, name.data(), kind,
          has_memory ? Value(static_cast<int64_t>(info.usedGpuMemory >> 20)) : Value()};
}

}  // namespace

void* nvml_symbol(const char* name) { return library() ? dlsym(library(), name) : nullptr; }

bool has_nvml() { return library() != nullptr; }

std::vector<NvmlDevice> nvml_devices() {
  if (!has_nvml()) {
    fail(
        "no NVIDIA driver was found: libnvidia-ml.so.1 cannot be loaded. Install the driver or, in "
        "a container, start it with --gpus all.");
  }
  unsigned count = 0;
  nvmlReturn_t result = call_nvml("nvmlInit_v2");
  result = result == NVML_SUCCESS ? call_nvml("nvmlDeviceGetCount_v2", &count) : result;
  if (result != NVML_SUCCESS) {
    fail("the NVIDIA driver does not answer: {}. {}", describe(result),
         result == NVML_ERROR_LIB_RM_VERSION_MISMATCH
             ? "It was upgraded while loaded: reboot the machine."
             : "Check that it is loaded, and that this user may open /dev/nvidiactl.");
  }
  std::vector<NvmlDevice> devices(count);
  for (unsigned index = 0; index < count; ++index) {
    devices[index].index = static_cast<int>(index);
    call_nvml("nvmlDeviceGetHandleByIndex_v2", index, &devices[index].handle);
  }
  return devices;
}

const NvmlDevice* find_device(std::span<const NvmlDevice> devices, const std::string& id) {
  const auto found = std::ranges::find_if(devices, [&](const NvmlDevice& device) {
    if (id.starts_with("GPU-")) {
      return as_text(device.read("uuid")).starts_with(id);
    }
    if (id.find(':') == std::string::npos) {
      return id == std::to_string(device.index);
    }
    // The domain may be written shorter, or left out.
    const std::string address = as_text(device.read("pci.bus_id"));
    return address.size() >= id.size() &&
           strcasecmp(&address[address.size() - id.size()], id.c_str()) == 0;
  });
  return found != devices.end() ? &*found : nullptr;
}

Value NvmlDevice::read(std::string_view field) const {
  return find_device_field(field)->read(*this);
}

std::vector<GpuProcess> NvmlDevice::processes() const {
  std::vector<GpuProcess> found;
  for (const auto& info : running("nvmlDeviceGetComputeRunningProcesses_v3", handle)) {
    found.push_back(process_of(info, "C"));
  }
  for (const auto& info : running("nvmlDeviceGetGraphicsRunningProcesses_v3", handle)) {
    const auto same = std::ranges::find(found, info.pid, &GpuProcess::pid);
    if (same != found.end()) {
      same->kind = "C+G";
    } else {
      found.push_back(process_of(info, "G"));
    }
  }
  return found;
}

std::set<int64_t> NvmlDevice::compute_pids() const {
  std::set<int64_t> pids;
  for (const auto& info : running("nvmlDeviceGetComputeRunningProcesses_v3", handle)) {
    pids.insert(info.pid);
  }
  return pids;
}

bool NvmlDevice::may_have_run(const std::set<int64_t>& pids, int64_t since_unix_ns) const {
  std::vector<nvmlProcessUtilizationSample_t> samples(1024);
  unsigned count = samples.size();
  const nvmlReturn_t result = call_nvml("nvmlDeviceGetProcessUtilization", handle, samples.data(),
                                        &count, since_unix_ns / 1000ULL);
  if (result != NVML_SUCCESS) {
    return result != NVML_ERROR_NOT_FOUND;
  }
  return std::any_of(samples.begin(), samples.begin() + count, [&](const auto& sample) {
    return pids.contains(sample.pid) && sample.smUtil > 0;
  });
}

std::vector<std::string> NvmlDevice::throttle_reasons() const {
  constexpr std::pair<uint64_t, const char*> kReasons[] = {
      {nvmlClocksEventReasonApplicationsClocksSetting, "clock setting"},
      {nvmlClocksEventReasonSwPowerCap, "power cap"},
      {nvmlClocksThrottleReasonHwSlowdown, "hardware slowdown"},
      {nvmlClocksEventReasonSyncBoost, "sync boost"},
      {nvmlClocksEventReasonSwThermalSlowdown, "heat"},
      {nvmlClocksThrottleReasonHwThermalSlowdown, "overheating"},
      {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "power brake"},
      {nvmlClocksEventReasonDisplayClockSetting, "display clock"}};
  const Value mask = read("clocks_event_reasons.active");
  if (!is_known(mask)) {
    return {"N/A"};
  }
  std::vector<std::string> reasons;
  for (const auto& [bit, words] : kReasons) {
    if ((std::stoull(as_text(mask), nullptr, 16) & bit) != 0) {
      reasons.emplace_back(words);
    }
  }
  return reasons;
}

}  // namespace warpglass
