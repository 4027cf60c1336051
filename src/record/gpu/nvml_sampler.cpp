// Power, clocks, temperature and memory, which need no privilege.

#include <array>
#include <cmath>

#include "journal/clocks.hpp"
#include "nvidia/nvml.hpp"
#include "record/gpu/sampler.hpp"

namespace warpglass {
namespace {

struct Metric {
  const char* name;
  const char* field;
  const char* fallback = nullptr;
  double scale = 1;
};

// From Ampere on, power.draw is a mean over the last second, which would blur a timeline.
constexpr std::array<Metric, 8> kMetrics = {{
    {"power_watts", "power.draw.instant", "power.draw"},
    {"power_limit_watts", "enforced.power.limit"},
    {"default_power_limit_watts", "power.default_limit"},
    {"sm_clock_mhz", "clocks.sm"},
    {"memory_clock_mhz", "clocks.mem"},
    {"temperature_celsius", "temperature.gpu"},
    {"memory_used_bytes", "memory.used", nullptr, 1 << 20},
    {"throttle_reasons", "clocks_event_reasons.active"},
}};

class NvmlSampler : public DeviceSampler {
 public:
  explicit NvmlSampler(const NvmlDevice& device) : device_(device), series_(device.index) {
    std::string fields = as_text(device.read("uuid"));
    for (const Metric& metric : kMetrics) {
      fields.append(1, '\0').append(metric.name);
    }
    Packet().add(GpuSeriesRecord{.series = series_, .device = series_}, fields);
  }

  void collect() override {
    const int64_t unix_ns = read_clock_ns(CLOCK_REALTIME);
    std::vector<float> values;
    for (const Metric& metric : kMetrics) {
      Value value = device_.read(metric.field);
      if (!is_known(value) && metric.fallback != nullptr) {
        value = device_.read(metric.fallback);
      }
      if (const auto* hexadecimal = std::get_if<std::string>(&value)) {
        value = int64_t{std::stol(*hexadecimal, nullptr, 16)};
      }
      values.push_back(is_known(value) ? static_cast<float>(as_real(value) * metric.scale) : NAN);
    }
    Packet().add_sample(series_, unix_ns, values);
  }

 private:
  NvmlDevice device_;
  uint16_t series_;
};

}  // namespace

DeviceSamplers nvml_samplers() {
  DeviceSamplers samplers;
  for (const NvmlDevice& device : visible_nvml_devices()) {
    samplers.push_back(std::make_unique<NvmlSampler>(device));
  }
  return samplers;
}

}  // namespace warpglass
