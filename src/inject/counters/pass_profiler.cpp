#include "inject/counters/pass_profiler.hpp"

#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <dlfcn.h>

#include <memory>
#include <span>

#include "inject/core/recorder_link.hpp"
#include "inject/counters/messages.hpp"
#include "inject/counters/plan.hpp"
#include "inject/counters/vendor_calls.hpp"
#include "journal/changed_blocks.hpp"
#include "nvidia/counter_refusals.hpp"

namespace warpglass {
namespace {

// A range takes about 1.5 MB of the image.
constexpr size_t kMostRanges = 96;

#define HOST(name, ...) \
  CUPTI(cuptiProfilerHost##name, CUpti_Profiler_Host_##name##_Params, __VA_ARGS__)
#define PROFILER(name, ...) CUPTI(cuptiProfiler##name, CUpti_Profiler_##name##_Params, __VA_ARGS__)
#define RANGE(name, ...) \
  CUPTI(cuptiRangeProfiler##name, CUpti_RangeProfiler_##name##_Params, __VA_ARGS__)

uint8_t* data_of(std::string& image) { return reinterpret_cast<uint8_t*>(image.data()); }

void start_profiling(CUdevice device) {
  if (int under_mps = 0; TRY_DRIVER(cuDeviceGetAttribute, &under_mps,
                                    CU_DEVICE_ATTRIBUTE_MPS_ENABLED, device) == CUDA_SUCCESS &&
                         under_mps != 0) {
    throw Refusal{kUnderMps.reason, kUnderMps.remedy};
  }
  // CUPTI then finds them by name.
  for (const char* library : {"nvperf_host", "nvperf_target"}) {
    if (setting(library).empty() ||
        dlopen(std::string(setting(library)).c_str(), RTLD_NOW) == nullptr) {
      throw Refusal{kNoPerfworks.reason, kNoPerfworks.remedy};
    }
  }
  PROFILER(Initialize);
  // CUPTI refuses parameters that are larger than those it knows, and 13.1 added a field.
  using Support = CUpti_Profiler_DeviceSupported_Params;
  const size_t size = cupti.version >= 130100 ? CUpti_Profiler_DeviceSupported_Params_STRUCT_SIZE
                                              : CUPTI_PROFILER_STRUCT_SIZE(Support, api);
  if (CUPTI_SIZED(cuptiProfilerDeviceSupported, Support, size, .cuDevice = device).isSupported !=
      CUPTI_PROFILER_CONFIGURATION_SUPPORTED) {
    throw Refusal{kUnsupportedGpu.reason, kUnsupportedGpu.remedy};
  }
}

// The plan was made for the first GPU, and this one may lack some of its metrics.
std::vector<const char*> metrics_on_chip(CUpti_Profiler_Host_Object* host) {
  std::set<std::string, std::less<>> bases;
  for (int type = 0; type < CUPTI_METRIC_TYPE__COUNT; ++type) {
    const auto list = HOST(GetBaseMetrics, .pHostObject = host,
                           .metricType = static_cast<CUpti_MetricType>(type));
    bases.insert(list.ppMetricNames, list.ppMetricNames + list.numMetrics);
  }
  std::vector<const char*> metrics;
  for (const std::string& metric : plan().metrics) {
    if (bases.contains(metric.substr(0, metric.find('.', metric.find("__"))))) {
      metrics.push_back(metric.c_str());
    }
  }
  return metrics;
}

}  // namespace

PassProfiler::PassProfiler(CUdevice device) : device_(device) {
  start_profiling(device);
  chip_ = CUPTI(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params,
                .deviceIndex = static_cast<size_t>(device))
              .pChipName;
  CUpti_Profiler_Host_Object* host =
      HOST(Initialize, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
           .pChipName = chip_.c_str())
          .pHostObject;
  metrics_ = metrics_on_chip(host);
  HOST(ConfigAddMetrics, .pHostObject = host, .ppMetricNames = metrics_.data(),
       .numMetrics = metrics_.size());
  config_.resize(HOST(GetConfigImageSize, .pHostObject = host).configImageSize);
  HOST(GetConfigImage, .pHostObject = host, .configImageSize = config_.size(),
       .pConfigImage = config_.data());
  passes_ = HOST(GetNumOfPasses, .configImageSize = config_.size(), .pConfigImage = config_.data())
                .numOfPasses;
  HOST(Deinitialize, .pHostObject = host);

  std::string fields = chip_ + '\0';
  std::ranges::transform(fields, fields.begin(), tolower);
  for (const char* metric : metrics_) {
    fields.append(metric).append(",");
  }
  const CounterSetUp set_up{static_cast<uint32_t>(device), static_cast<uint32_t>(passes_)};
  send_message(CounterMessage::kSetUp, {bytes_of(set_up), fields});
}

// Only the newer profiler makes an image from metrics' names.
std::string PassProfiler::new_image(CUcontext context, size_t ranges) {
  CUpti_RangeProfiler_Object* maker = RANGE(Enable, .ctx = context).pRangeProfilerObject;
  const std::shared_ptr<CUpti_RangeProfiler_Object> enabled(maker, [](auto* object) {
    attempt([&] { RANGE(Disable, .pRangeProfilerObject = object); });
  });
  std::string image(
      RANGE(GetCounterDataSize, .pRangeProfilerObject = maker, .pMetricNames = metrics_.data(),
            .numMetrics = metrics_.size(), .maxNumOfRanges = ranges,
            .maxNumRangeTreeNodes = static_cast<uint32_t>(ranges))
          .counterDataSize,
      '\0');
  CUPTI(cuptiRangeProfilerCounterDataImageInitialize,
        CUpti_RangeProfiler_CounterDataImage_Initialize_Params, .pRangeProfilerObject = maker,
        .counterDataSize = image.size(), .pCounterData = data_of(image));
  return image;
}

void PassProfiler::begin_session(CUcontext context, size_t capacity) {
  if (capacity != capacity_) {
    empty_image_ = new_image(context, capacity);
    capacity_ = capacity;
    send_message(CounterMessage::kEmptyImage, {bytes_of(device_), empty_image_});
  }
  image_ = empty_image_;
  scratch_.resize(CUPTI(cuptiProfilerCounterDataImageCalculateScratchBufferSize,
                        CUpti_Profiler_CounterDataImage_CalculateScratchBufferSize_Params,
                        .counterDataImageSize = image_.size(), .pCounterDataImage = data_of(image_))
                      .counterDataScratchBufferSize);
  CUPTI(cuptiProfilerCounterDataImageInitializeScratchBuffer,
        CUpti_Profiler_CounterDataImage_InitializeScratchBuffer_Params,
        .counterDataImageSize = image_.size(), .pCounterDataImage = data_of(image_),
        .counterDataScratchBufferSize = scratch_.size(),
        .pCounterDataScratchBuffer = scratch_.data());
  PROFILER(BeginSession, .ctx = context, .counterDataImageSize = image_.size(),
           .pCounterDataImage = data_of(image_), .counterDataScratchBufferSize = scratch_.size(),
           .pCounterDataScratchBuffer = scratch_.data(),
           .range = is_padded_ ? CUPTI_UserRange : CUPTI_AutoRange, .replayMode = CUPTI_UserReplay,
           .maxRangesPerPass = capacity, .maxLaunchesPerPass = capacity);
  context_ = context;
}

// CUPTI ignores `passIndex` here, so passes come only in order, from the first.
void PassProfiler::rewind() {
  if (std::exchange(is_configured_, false)) {
    PROFILER(UnsetConfig, .ctx = context_);
  }
  PROFILER(SetConfig, .ctx = context_, .pConfig = config_.data(), .configSize = config_.size(),
           .minNestingLevel = 1, .numNestingLevels = 1, .targetNestingLevel = 1);
  is_configured_ = true;
  next_pass_ = 0;
}

void PassProfiler::open_pass(CUcontext context, size_t pass, bool is_padded, size_t launches) {
  const size_t wanted = std::min(launches, kMostRanges);
  if (context != context_ || wanted > capacity_ || is_padded != is_padded_) {
    release();
    is_padded_ = is_padded;
    // Leave room for more, unless there is only ever one.
    begin_session(context,
                  wanted <= capacity_ ? capacity_ : std::min(wanted + wanted / 2, kMostRanges));
  }
  if (!is_configured_ || pass < next_pass_) {
    rewind();
  }
  for (PROFILER(BeginPass, .ctx = context_); next_pass_ != pass;
       PROFILER(BeginPass, .ctx = context_)) {
    end_pass();
  }
  open_pass_ = last_pass_ = pass;
}

void PassProfiler::begin_launch() {
  PROFILER(EnableProfiling, .ctx = context_);
  is_enabled_ = true;
  if (is_padded_) {
    const std::string name = std::to_string(ranges_.size());
    PROFILER(PushRange, .ctx = context_, .pRangeName = name.c_str());
  }
}

void PassProfiler::end_launch(const std::optional<RangeFacts>& launched) {
  if (is_padded_) {
    PROFILER(PopRange, .ctx = context_);
  }
  PROFILER(DisableProfiling, .ctx = context_);
  is_enabled_ = false;
  if (launched || is_padded_) {
    ranges_.push_back(launched.value_or(RangeFacts{}));
  }
}

void PassProfiler::end_pass() {
  PROFILER(EndPass, .ctx = context_);
  next_pass_ = (next_pass_ + 1) % passes_;
  PROFILER(FlushCounterData, .ctx = context_);
}

std::vector<RangeFacts> PassProfiler::close_pass() {
  if (!open_pass_) {
    return {};
  }
  const std::vector<RangeFacts>& ranges = ranges_;
  const PassFacts facts{static_cast<uint32_t>(device_),
                        static_cast<uint32_t>(*std::exchange(open_pass_, {})),
                        static_cast<uint32_t>(ranges.size())};
  end_pass();
  const size_t found = RANGE(GetCounterDataInfo, .pCounterDataImage = data_of(image_),
                             .counterDataImageSize = image_.size())
                           .numTotalRanges;
  if (found != ranges.size()) {
    throw Refusal{"CUPTI returned " + std::to_string(found) + " ranges for " +
                  std::to_string(ranges.size()) + " launches"};
  }
  send_message(CounterMessage::kPass,
               {bytes_of(facts),
                {reinterpret_cast<const char*>(ranges.data()), std::span(ranges).size_bytes()},
                take_changes(image_, empty_image_)});
  return std::exchange(ranges_, {});
}

void PassProfiler::release() noexcept {
  if (context_ == nullptr) {
    return;
  }
  if (std::exchange(is_enabled_, false)) {
    attempt([&] { PROFILER(DisableProfiling, .ctx = context_); });
  }
  if (std::exchange(open_pass_, {})) {
    attempt([&] { end_pass(); });
  }
  if (std::exchange(is_configured_, false)) {
    attempt([&] { PROFILER(UnsetConfig, .ctx = context_); });
  }
  attempt([&] { PROFILER(EndSession, .ctx = context_); });

  ranges_.clear();
  context_ = nullptr;
}

}  // namespace warpglass
