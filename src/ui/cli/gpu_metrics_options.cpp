#include "ui/cli/gpu_metrics_options.hpp"

#include "base/error.hpp"
#include "base/words.hpp"
#include "nvidia/driver.hpp"

namespace warpglass {
namespace {

constexpr int64_t kLowestHz = 10;
constexpr int64_t kHighestHz = 200'000;

}  // namespace

void GpuMetricsOptions::declare(Options& options) {
  options.value("--gpu-metrics-devices,--gpu-metrics-device", devices,
                "Sample SM, DRAM and PCIe activity on: GPU numbers, cuda-visible, all or none");
  options.value("--gpu-metrics-frequency", frequency_hz, "Samples a second");
}

void GpuMetricsOptions::add_to(RecordingPlan& plan, bool by_default) const {
  const bool is_list = devices.find_first_not_of("0123456789,") == std::string::npos &&
                       (devices.empty() || !split(devices, ',').empty());
  if (!is_list && devices != "all" && devices != "cuda-visible" && devices != "none") {
    fail<UsageError>(
        "--gpu-metrics-devices takes numbers such as 0,1, or cuda-visible, all or none, not {}.",
        devices);
  }
  if (frequency_hz < kLowestHz || frequency_hz > kHighestHz) {
    fail<UsageError>("--gpu-metrics-frequency takes {} to {} Hz.", kLowestHz, kHighestHz);
  }
  if (devices.empty() ? by_default && has_gpu_device() : devices != "none") {
    plan.gpu_metrics = {devices.empty() ? "cuda-visible" : join(split(devices, ','), ","),
                        frequency_hz, !devices.empty()};
  }
}

}  // namespace warpglass
