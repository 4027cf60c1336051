// How each field of a device is read.

#include <algorithm>
#include <array>
#include <ctime>
#include <initializer_list>

#include "base/error.hpp"
#include "nvidia/nvml.hpp"
#include "nvidia/nvml_library.hpp"

namespace warpglass {
namespace {

using Device = const NvmlDevice&;

// For the functions that take the device, then any selectors, then the place for the result.
template <class Result = unsigned>
std::optional<Result> get(Device device, const char* function, auto... selectors) {
  Result result{};
  const bool is_read = call_nvml(function, device.handle, selectors..., &result) == NVML_SUCCESS;
  return is_read ? std::optional(result) : std::nullopt;
}

template <class Number>
Value number(const std::optional<Number>& found) {
  return found ? Value(static_cast<int64_t>(*found)) : Value();
}

Value word(const std::optional<unsigned>& found, std::initializer_list<const char*> words) {
  return found && *found < words.size() ? Value(words.begin()[*found]) : Value();
}

Value string(const char* function, auto... device) {
  std::array<char, 256> letters{};
  const auto result = call_nvml(function, device..., letters.data(), unsigned{letters.size() - 1});
  return result == NVML_SUCCESS ? Value(letters.data()) : Value();
}

Value watts(const std::optional<unsigned>& milliwatts) {
  return milliwatts ? Value(*milliwatts / 1000.0) : Value();
}

Value mebibytes(uint64_t bytes) { return static_cast<int64_t>((bytes + (1 << 19)) >> 20); }

// The first version counts the driver's reserve as used.
template <auto kPart>
Value memory(Device device) {
  nvmlMemory_v2_t found{.version = nvmlMemory_v2};
  const auto result = call_nvml("nvmlDeviceGetMemoryInfo_v2", device.handle, &found);
  return result == NVML_SUCCESS ? mebibytes(found.*kPart) : Value();
}

template <auto kPart>
Value utilization(Device device) {
  const auto rates = get<nvmlUtilization_t>(device, "nvmlDeviceGetUtilizationRates");
  return rates ? Value(int64_t{(*rates).*kPart}) : Value();
}

// For the functions with two results: a use and its period, or a current and a pending mode.
std::optional<unsigned> first_of_two(Device device, const char* function) {
  unsigned first = 0;
  return get(device, function, &first) ? std::optional(first) : std::nullopt;
}

Value engine_use(Device device, const char* function) {
  return number(first_of_two(device, function));
}

template <nvmlClockType_t kClock>
Value clock_now(Device device) {
  return number(get(device, "nvmlDeviceGetClockInfo", kClock));
}

template <nvmlClockType_t kClock>
Value clock_most(Device device) {
  return number(get(device, "nvmlDeviceGetMaxClockInfo", kClock));
}

std::optional<unsigned> field_value(Device device, unsigned id) {
  nvmlFieldValue_t field{.fieldId = id};
  const auto result = call_nvml("nvmlDeviceGetFieldValues", device.handle, 1, &field);
  const bool is_read = result == NVML_SUCCESS && field.nvmlReturn == NVML_SUCCESS;
  return is_read ? std::optional(field.value.uiVal) : std::nullopt;
}

// Only this name is in every driver from CUDA 12.0 on.
std::optional<uint64_t> reasons(Device device) {
  return get<uint64_t>(device, "nvmlDeviceGetCurrentClocksThrottleReasons");
}

template <uint64_t kBit>
Value reason(Device device) {
  const auto mask = reasons(device);
  return !mask ? Value() : Value((*mask & kBit) != 0 ? "Active" : "Not Active");
}

template <nvmlPerfPolicyType_t kPolicy>
Value held_down_us(Device device) {
  const auto time = get<nvmlViolationTime_t>(device, "nvmlDeviceGetViolationStatus", kPolicy);
  return time ? Value(static_cast<int64_t>(time->violationTime / 1000)) : Value();
}

template <nvmlMemoryErrorType_t kType, nvmlEccCounterType_t kCounter>
Value ecc_errors(Device device) {
  return number(get<uint64_t>(device, "nvmlDeviceGetTotalEccErrors", kType, kCounter));
}

template <nvmlPcieUtilCounter_t kDirection>
Value pcie_traffic(Device device) {
  const auto kilobytes = get(device, "nvmlDeviceGetPcieThroughput", kDirection);
  return kilobytes ? Value(int64_t{*kilobytes / 1000}) : Value();
}

Value current_mode(Device device, const char* function) {
  return word(first_of_two(device, function), {"Disabled", "Enabled"});
}

Value timestamp(Device /*device*/) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  tm local{};
  std::array<char, 32> date{};
  std::strftime(date.data(), date.size(), "%Y/%m/%d %H:%M:%S", localtime_r(&now.tv_sec, &local));
  return text("{}.{:03}", date.data(), now.tv_nsec / 1'000'000);
}

Value cuda_version(Device /*device*/) {
  int version = 0;
  const auto result = call_nvml("nvmlSystemGetCudaDriverVersion_v2", &version);
  return result == NVML_SUCCESS ? text("{}.{}", version / 1000, version % 1000 / 10) : Value();
}

Value device_count(Device /*device*/) {
  unsigned count = 0;
  call_nvml("nvmlDeviceGetCount_v2", &count);
  return int64_t{count};
}

Value compute_capability(Device device) {
  int major = 0;
  int minor = 0;
  const auto result =
      call_nvml("nvmlDeviceGetCudaComputeCapability", device.handle, &major, &minor);
  return result == NVML_SUCCESS ? text("{}.{}", major, minor) : Value();
}

Value bus_id(Device device) {
  const auto pci = get<nvmlPciInfo_t>(device, "nvmlDeviceGetPciInfo_v3");
  return pci ? Value(pci->busId) : Value();
}

Value pci_device_id(Device device) {
  const auto pci = get<nvmlPciInfo_t>(device, "nvmlDeviceGetPciInfo_v3");
  return pci ? text("0x{:08X}", pci->pciDeviceId) : Value();
}

Value performance_state(Device device) {
  const auto state = get(device, "nvmlDeviceGetPerformanceState");
  return state && *state != NVML_PSTATE_UNKNOWN ? text("P{}", *state) : Value();
}

Value reason_mask(Device device) {
  const auto mask = reasons(device);
  return mask ? text("0x{:016X}", *mask) : Value();
}

Value memory_temperature(Device device) {
  // Cards with no such sensor say 0.
  const auto degrees = field_value(device, NVML_FI_DEV_MEMORY_TEMP);
  return degrees.value_or(0) != 0 ? number(degrees) : Value();
}

Value bar1_used(Device device) {
  const auto bar = get<nvmlBAR1Memory_t>(device, "nvmlDeviceGetBAR1MemoryInfo");
  return bar ? mebibytes(bar->bar1Used) : Value();
}

#define READ(expression) []([[maybe_unused]] Device device) -> Value { return expression; }
#define NUMBER(function) READ(number(get(device, function)))

constexpr DeviceField kFields[] = {
    {"timestamp", "", "", "When the row was read", timestamp},
    {"driver_version", "", "", "The driver's version", READ(string("nvmlSystemGetDriverVersion"))},
    {"cuda_version", "", "", "The newest CUDA that the driver runs", cuda_version},
    {"count", "", "", "How many GPUs there are", device_count},
    {"index", "", "", "The GPU's number, in PCI order", READ(int64_t{device.index})},
    {"name", "gpu_name", "", "The model", READ(string("nvmlDeviceGetName", device.handle))},
    {"uuid", "gpu_uuid", "", "The GPU's lasting identity",
     READ(string("nvmlDeviceGetUUID", device.handle))},
    {"serial", "gpu_serial", "", "The board's serial number",
     READ(string("nvmlDeviceGetSerial", device.handle))},
    {"vbios_version", "", "", "The firmware's version",
     READ(string("nvmlDeviceGetVbiosVersion", device.handle))},
    {"compute_cap", "", "", "The compute capability", compute_capability},
    {"pci.bus_id", "gpu_bus_id", "", "The PCI address", bus_id},
    {"pci.device_id", "", "", "The PCI device and vendor", pci_device_id},
    {"pcie.link.gen.current", "pcie.link.gen.gpucurrent", "", "The link's generation now",
     NUMBER("nvmlDeviceGetCurrPcieLinkGeneration")},
    {"pcie.link.gen.max", "", "", "The link's highest generation",
     NUMBER("nvmlDeviceGetMaxPcieLinkGeneration")},
    {"pcie.link.width.current", "", "", "The lanes in use",
     NUMBER("nvmlDeviceGetCurrPcieLinkWidth")},
    {"pcie.link.width.max", "", "", "The most lanes", NUMBER("nvmlDeviceGetMaxPcieLinkWidth")},
    {"pcie.rx", "", "MB/s", "Traffic to the GPU", pcie_traffic<NVML_PCIE_UTIL_RX_BYTES>},
    {"pcie.tx", "", "MB/s", "Traffic from the GPU", pcie_traffic<NVML_PCIE_UTIL_TX_BYTES>},
    {"pcie.replays", "", "", "Packets sent again", NUMBER("nvmlDeviceGetPcieReplayCounter")},
    {"persistence_mode", "", "", "Whether the driver stays loaded",
     READ(word(get(device, "nvmlDeviceGetPersistenceMode"), {"Disabled", "Enabled"}))},
    {"display_active", "", "", "Whether it drives a display",
     READ(word(get(device, "nvmlDeviceGetDisplayActive"), {"Disabled", "Enabled"}))},
    {"compute_mode", "", "", "How many processes may use it",
     READ(word(get(device, "nvmlDeviceGetComputeMode"),
               {"Default", "Exclusive_Thread", "Prohibited", "Exclusive_Process"}))},
    {"mig.mode.current", "", "", "Whether it is partitioned",
     READ(current_mode(device, "nvmlDeviceGetMigMode"))},
    {"ecc.mode.current", "", "", "Whether memory errors are corrected",
     READ(current_mode(device, "nvmlDeviceGetEccMode"))},
    {"ecc.errors.corrected.volatile.total", "", "", "Corrected errors since the driver loaded",
     ecc_errors<NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_VOLATILE_ECC>},
    {"ecc.errors.uncorrected.volatile.total", "", "", "Uncorrected errors since then",
     ecc_errors<NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC>},
    {"ecc.errors.corrected.aggregate.total", "", "", "Corrected errors in its lifetime",
     ecc_errors<NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_AGGREGATE_ECC>},
    {"ecc.errors.uncorrected.aggregate.total", "", "", "Uncorrected errors in its lifetime",
     ecc_errors<NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_AGGREGATE_ECC>},
    {"memory.total", "", "MiB", "All its memory", memory<&nvmlMemory_v2_t::total>},
    {"memory.reserved", "", "MiB", "Memory that the driver keeps",
     memory<&nvmlMemory_v2_t::reserved>},
    {"memory.used", "", "MiB", "Memory in use", memory<&nvmlMemory_v2_t::used>},
    {"memory.free", "", "MiB", "Memory that can be allocated", memory<&nvmlMemory_v2_t::free>},
    {"memory.bar1.used", "", "MiB", "Memory mapped for the host and other devices", bar1_used},
    {"utilization.gpu", "", "%", "Time in which any kernel ran, however small",
     utilization<&nvmlUtilization_t::gpu>},
    {"utilization.memory", "", "%", "Time in which memory was read or written; not how full it is",
     utilization<&nvmlUtilization_t::memory>},
    {"utilization.encoder", "", "%", "The video encoder's busy time",
     READ(engine_use(device, "nvmlDeviceGetEncoderUtilization"))},
    {"utilization.decoder", "", "%", "The video decoder's busy time",
     READ(engine_use(device, "nvmlDeviceGetDecoderUtilization"))},
    {"utilization.jpeg", "", "%", "The JPEG decoder's busy time",
     READ(engine_use(device, "nvmlDeviceGetJpgUtilization"))},
    {"utilization.ofa", "", "%", "The optical flow engine's busy time",
     READ(engine_use(device, "nvmlDeviceGetOfaUtilization"))},
    {"temperature.gpu", "", "", "The chip's temperature in degrees Celsius",
     READ(number(get(device, "nvmlDeviceGetTemperature", NVML_TEMPERATURE_GPU)))},
    {"temperature.memory", "", "", "The memory's temperature", memory_temperature},
    {"fan.speed", "", "%", "The fan's set speed", NUMBER("nvmlDeviceGetFanSpeed")},
    {"pstate", "", "", "The performance state; P0 is the fastest", performance_state},
    {"power.draw", "", "W", "The board's power",
     READ(watts(get(device, "nvmlDeviceGetPowerUsage")))},
    {"power.draw.instant", "", "W", "Its last reading",
     READ(watts(field_value(device, NVML_FI_DEV_POWER_INSTANT)))},
    {"power.draw.average", "", "W", "Its mean over a second",
     READ(watts(field_value(device, NVML_FI_DEV_POWER_AVERAGE)))},
    {"power.limit", "", "W", "The limit that is set",
     READ(watts(get(device, "nvmlDeviceGetPowerManagementLimit")))},
    {"enforced.power.limit", "", "W", "The limit that holds",
     READ(watts(get(device, "nvmlDeviceGetEnforcedPowerLimit")))},
    {"power.default_limit", "", "W", "The limit at start",
     READ(watts(get(device, "nvmlDeviceGetPowerManagementDefaultLimit")))},
    {"clocks.current.graphics", "clocks.gr", "MHz", "The graphics clock",
     clock_now<NVML_CLOCK_GRAPHICS>},
    {"clocks.current.sm", "clocks.sm", "MHz", "The SM clock", clock_now<NVML_CLOCK_SM>},
    {"clocks.current.memory", "clocks.mem", "MHz", "The memory clock", clock_now<NVML_CLOCK_MEM>},
    {"clocks.current.video", "clocks.video", "MHz", "The video clock", clock_now<NVML_CLOCK_VIDEO>},
    {"clocks.max.graphics", "clocks.max.gr", "MHz", "The highest graphics clock",
     clock_most<NVML_CLOCK_GRAPHICS>},
    {"clocks.max.sm", "", "MHz", "The highest SM clock", clock_most<NVML_CLOCK_SM>},
    {"clocks.max.memory", "clocks.max.mem", "MHz", "The highest memory clock",
     clock_most<NVML_CLOCK_MEM>},
    {"clocks_event_reasons.active", "", "", "All reasons for lower clocks, as bits", reason_mask},
    {"clocks_event_reasons.gpu_idle", "", "", "Nothing runs", reason<nvmlClocksEventReasonGpuIdle>},
    {"clocks_event_reasons.applications_clocks_setting", "", "", "Somebody set them",
     reason<nvmlClocksEventReasonApplicationsClocksSetting>},
    {"clocks_event_reasons.sw_power_cap", "", "", "The power limit",
     reason<nvmlClocksEventReasonSwPowerCap>},
    {"clocks_event_reasons.hw_slowdown", "", "", "The hardware protects itself",
     reason<nvmlClocksThrottleReasonHwSlowdown>},
    {"clocks_event_reasons.hw_thermal_slowdown", "", "", "From overheating",
     reason<nvmlClocksThrottleReasonHwThermalSlowdown>},
    {"clocks_event_reasons.hw_power_brake_slowdown", "", "", "At the power supply's request",
     reason<nvmlClocksThrottleReasonHwPowerBrakeSlowdown>},
    {"clocks_event_reasons.sw_thermal_slowdown", "", "", "The driver holds the heat down",
     reason<nvmlClocksEventReasonSwThermalSlowdown>},
    {"clocks_event_reasons.sync_boost", "", "", "It keeps step with other GPUs",
     reason<nvmlClocksEventReasonSyncBoost>},
    {"clocks_event_reasons_counters.sw_power_cap", "", "us", "All time under the power limit",
     held_down_us<NVML_PERF_POLICY_POWER>},
    {"clocks_event_reasons_counters.sw_thermal_slowdown", "", "us", "All time held down by heat",
     held_down_us<NVML_PERF_POLICY_THERMAL>},
};

}  // namespace

std::span<const DeviceField> device_fields() { return kFields; }

const DeviceField* find_device_field(std::string_view name) {
  constexpr std::string_view kOlderPrefix = "clocks_throttle_reasons";
  const std::string current = name.starts_with(kOlderPrefix)
                                  ? text("clocks_event_reasons{}", name.substr(kOlderPrefix.size()))
                                  : std::string(name);
  const auto* found = std::ranges::find_if(kFields, [&](const DeviceField& field) {
    return field.name == current || (!field.alias.empty() && field.alias == current);
  });
  return found != std::end(kFields) ? found : nullptr;
}

}  // namespace warpglass
