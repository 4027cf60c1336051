#include "telemetry/pm_metrics.hpp"

#include <cupti_profiler_host.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "gpu/older_cupti.hpp"
#include "telemetry/cupti_calls.hpp"

#define HOST_CALL(name, ...) \
  CUPTI_CALL(cuptiProfilerHost##name, CUpti_Profiler_Host_##name##_Params, __VA_ARGS__)
#define PERCENT(counter) counter ".avg.pct_of_peak_sustained_elapsed"

namespace warpglass {
namespace {

struct Metric {
  const char* name;
  std::array<const char*, 2> cupti_names;  // The first that the chip has.
};

constexpr Metric kMetrics[] = {
    {"sm_active_percent", {PERCENT("sm__cycles_active")}},
    {"sm_issue_percent", {PERCENT("sm__inst_executed_realtime")}},
    {"dram_percent", {PERCENT("dram__bytes")}},
    {"dram_read_bytes_per_second", {"dram__bytes_read.sum"}},
    {"dram_write_bytes_per_second", {"dram__bytes_write.sum"}},
    {"warps_in_flight_percent", {PERCENT("sm__warps_active_realtime")}},
    {"tensor_active_percent",
     {PERCENT("sm__pipe_tensor_cycles_active_realtime"), PERCENT("sm__pipe_tensor_cycles_active")}},
    {"pcie_rx_bytes_per_second", {"pcie__read_bytes.sum"}},
    {"pcie_tx_bytes_per_second", {"pcie__write_bytes.sum"}},
    // Without these, a kernel held by a narrow pipe or a cache would pass for one that waits.
    {"fp64_active_percent",
     {PERCENT("sm__pipe_fp64_cycles_active_realtime"),
      PERCENT("TPC.TriageCompute.sm__pipe_fp64_cycles_active_realtime")}},
    {"alu_active_percent", {PERCENT("sm__inst_executed_pipe_alu_realtime")}},
    {"l1_percent", {PERCENT("l1tex__data_pipe_lsu_wavefronts")}},
    {"l2_percent", {PERCENT("lts__t_sectors")}},
    {"special_function_percent", {PERCENT("sm__inst_executed_pipe_xu_realtime")}},
};

// On a busy H100, a sample of all metrics takes 140 to 190 µs to decode, and one up to PCIe
// under 50.
std::span<const Metric> affordable_metrics(const PmRate& rate) {
  constexpr size_t kUpToDram = 5;
  constexpr size_t kUpToPcie = 9;
  constexpr size_t kUpToAlu = 11;
  const std::span<const Metric> all(kMetrics);
  if (rate.frequency_hz > 10'000) {
    return all.first(rate.frequency_hz > 20'000 ? kUpToDram : kUpToPcie);
  }
  return rate.frequency_hz > 5'000 && rate.is_firm ? all.first(kUpToAlu) : all;
}

bool has_metric(CUpti_Profiler_Host_Object* host, const char* name) {
  CUpti_Profiler_Host_GetMetricProperties_Params params{
      .structSize = CUpti_Profiler_Host_GetMetricProperties_Params_STRUCT_SIZE,
      .pHostObject = host,
      .pMetricName = name};
  return name != nullptr &&
         try_cupti("cuptiProfilerHostGetMetricProperties", &params) == CUPTI_SUCCESS;
}

}  // namespace

PmMetrics::PmMetrics(const std::string& chip, const uint8_t* availability, const PmRate& rate) {
  open_host(chip, availability);
  for (const Metric& metric : affordable_metrics(rate)) {
    const auto* found = std::ranges::find_if(
        metric.cupti_names, [&](const char* name) { return has_metric(host_, name); });
    if (found != metric.cupti_names.end()) {
      names_.emplace_back(metric.name);
      cupti_names_.push_back(*found);
    }
  }
  while (!names_.empty() && !fits_one_pass()) {
    names_.pop_back();
    cupti_names_.pop_back();
    // A host object keeps the metrics added to it.
    close_host();
    open_host(chip, availability);
  }
  if (names_.empty()) {
    close_host();
    fail("CUPTI can sample none of them on a {}. A newer CUPTI may know this chip.", chip);
  }
}

PmMetrics::~PmMetrics() { close_host(); }

void PmMetrics::open_host(const std::string& chip, const uint8_t* availability) {
  host_ = HOST_CALL(Initialize, .profilerType = CUPTI_PROFILER_TYPE_PM_SAMPLING,
                    .pChipName = chip.c_str(), .pCounterAvailabilityImage = availability)
              .pHostObject;
}

void PmMetrics::close_host() { HOST_CALL(Deinitialize, .pHostObject = host_); }

bool PmMetrics::fits_one_pass() {
  CUpti_Profiler_Host_ConfigAddMetrics_Params metrics{
      .structSize = CUpti_Profiler_Host_ConfigAddMetrics_Params_STRUCT_SIZE,
      .pHostObject = host_,
      .ppMetricNames = cupti_names_.data(),
      .numMetrics = cupti_names_.size()};
  if (try_cupti("cuptiProfilerHostConfigAddMetrics", &metrics) != CUPTI_SUCCESS) {
    return false;
  }
  config_.resize(HOST_CALL(GetConfigImageSize, .pHostObject = host_).configImageSize);
  HOST_CALL(GetConfigImage, .pHostObject = host_, .configImageSize = config_.size(),
            .pConfigImage = config_.data());
  return HOST_CALL(GetNumOfPasses, .configImageSize = config_.size(),
                   .pConfigImage = config_.data())
             .numOfPasses == 1;
}

std::vector<float> PmMetrics::evaluate(std::span<const uint8_t> image, size_t sample,
                                       double seconds) {
  std::vector<double> numbers(names_.size());
  HOST_CALL(EvaluateToGpuValues, .pHostObject = host_, .pCounterDataImage = image.data(),
            .counterDataImageSize = image.size(), .rangeIndex = sample,
            .ppMetricNames = cupti_names_.data(), .numMetrics = cupti_names_.size(),
            .pMetricValues = numbers.data());
  std::vector<float> values(names_.size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(numbers[i] / (names_[i].ends_with("_second") ? seconds : 1));
  }
  return values;
}

}  // namespace warpglass
