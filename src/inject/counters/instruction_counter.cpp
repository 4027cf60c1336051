#include <span>
#include <utility>

#include "inject/counters/code_instruments.hpp"
#include "inject/counters/messages.hpp"
#include "inject/counters/vendor_calls.hpp"

namespace warpglass {
namespace {

constexpr const char* kMetrics[] = {"smsp__sass_inst_executed",
                                    "smsp__sass_thread_inst_executed",
                                    "smsp__sass_thread_inst_executed_pred_on",
                                    "smsp__sass_sectors_mem_global",
                                    "smsp__sass_sectors_mem_global_ideal",
                                    "smsp__sass_sectors_mem_local",
                                    "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared",
                                    "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal"};

#define SASS(name, ...) CUPTI(cuptiSassMetrics##name, CUpti_SassMetrics##name##_Params, __VA_ARGS__)

}  // namespace

void InstructionCounter::begin_launch(CUcontext context, CUdevice device, const std::string& chip) {
  // CUPTI refuses a second configuration even after the first is unset, so this one stays.
  if (metrics_.empty()) {
    std::map<uint64_t, std::string> metrics;
    std::vector<CUpti_SassMetrics_Config> configs;
    for (const char* name : kMetrics) {
      configs.push_back(
          {CUPTI(cuptiSassMetricsGetProperties, CUpti_SassMetrics_GetProperties_Params,
                 .pChipName = chip.c_str(), .pMetricName = name)
               .metric.metricId,
           CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU});
      metrics[configs.back().metricId] = name;
    }
    SASS(SetConfig, .numOfMetricConfig = configs.size(), .pConfigs = configs.data(),
         .deviceIndex = static_cast<uint32_t>(device));
    metrics_ = std::move(metrics);
  }
  SASS(Enable, .ctx = context, .enableLazyPatching = 1);
  context_ = context;
}

void InstructionCounter::end_launch(uint32_t id) {
  const auto sizes = SASS(GetDataProperties, .ctx = context_);
  const size_t instances = sizes.numOfInstances;
  std::vector<CUpti_SassMetrics_Data> records(sizes.numOfPatchedInstructionRecords);
  std::vector<CUpti_SassMetrics_InstanceValue> values(records.size() * instances);
  if (values.empty()) {
    throw Refusal{
        "CUPTI counted no instructions (13.0 counts only a program's first kernel; install 13.1)"};
  }
  for (size_t i = 0; i < records.size(); ++i) {
    records[i] = {.structSize = sizeof records[i], .pInstanceValues = &values[i * instances]};
  }
  SASS(FlushData, .ctx = context_, .numOfPatchedInstructionRecords = records.size(),
       .numOfInstances = instances, .pMetricsData = records.data());
  std::string body;
  for (const CUpti_SassMetrics_Data& record : records) {
    for (const CUpti_SassMetrics_InstanceValue& value :
         std::span(record.pInstanceValues, instances)) {
      add_code_value(body, record.functionName, metrics_[value.metricId], record.pcOffset,
                     value.value);
    }
  }
  release();
  send_message(CounterMessage::kCode, {bytes_of(CodeFacts{id, 0}), body});
}

void InstructionCounter::release() noexcept {
  if (CUcontext context = std::exchange(context_, nullptr)) {
    attempt([&] { SASS(Disable, .ctx = context); });
  }
}

}  // namespace warpglass
