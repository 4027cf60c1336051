#include <algorithm>
#include <cmath>
#include <span>

#include "inject/counters/code_instruments.hpp"
#include "inject/counters/messages.hpp"
#include "inject/counters/vendor_calls.hpp"

namespace warpglass {
namespace {

constexpr size_t kPlacesAtOnce = 2048;
// It holds two million samples, so an estimate of the time may be far off.
constexpr size_t kHardwareBufferBytes = 64 << 20;
constexpr double kFewestSamples = 5'000;
constexpr double kWantedSamples = 60'000;
constexpr double kMostSamples = 700'000;
constexpr double kCyclesPerNs = 2;
// As powers of two, in cycles.
constexpr double kShortestInterval = 5;
constexpr double kLongestInterval = 31;

#define SAMPLING(name, ...)                                          \
  CUPTI_SIZED(cuptiPCSampling##name, CUpti_PCSampling##name##Params, \
              CUpti_PCSampling##name##ParamsSize, __VA_ARGS__)
#define ATTRIBUTE(name, field, ...)                                                       \
  {                                                                                       \
    .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name, .attributeData = { \
      .field = {__VA_ARGS__}                                                              \
    }                                                                                     \
  }

}  // namespace

void PcSampler::Buffer::allocate(size_t reasons) {
  places.resize(kPlacesAtOnce);
  stalls.resize(kPlacesAtOnce * reasons);
  for (size_t i = 0; i < kPlacesAtOnce; ++i) {
    places[i] = {.size = sizeof places[i], .stallReason = &stalls[i * reasons]};
  }
  data = {.size = sizeof data, .collectNumPcs = kPlacesAtOnce, .pPcData = places.data()};
}

void PcSampler::configure(std::vector<CUpti_PCSamplingConfigurationInfo> attributes) const {
  CUPTI_SIZED(cuptiPCSamplingSetConfigurationAttribute, CUpti_PCSamplingConfigurationInfoParams,
              CUpti_PCSamplingConfigurationInfoParamsSize, .ctx = context_,
              .numAttributes = attributes.size(),
              .pPCSamplingConfigurationInfo = attributes.data());
}

void PcSampler::enable(CUcontext context) {
  if (context == context_) {
    return;
  }
  release();
  SAMPLING(Enable, .ctx = context);
  context_ = context;
  try {
    set_up();
  } catch (const Refusal&) {
    // Half set up, it would sample every launch with no buffer.
    release();
    throw;
  }
}

void PcSampler::set_up() {
  size_t count = 0;
  SAMPLING(GetNumStallReasons, .ctx = context_, .numStallReasons = &count);
  std::vector<uint32_t> indices(count);
  std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(count);
  std::vector<char*> names(count);
  std::ranges::transform(texts, names.begin(), [](auto& text) { return text.data(); });
  SAMPLING(GetStallReasons, .ctx = context_, .numStallReasons = count,
           .stallReasonIndex = indices.data(), .stallReasons = names.data());
  for (size_t i = 0; i < count; ++i) {
    reasons_[indices[i]] = names[i];
  }
  configured_.allocate(count + 1);
  read_.allocate(count + 1);
  configure({ATTRIBUTE(COLLECTION_MODE, collectionModeData,
                       CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED),
             ATTRIBUTE(ENABLE_START_STOP_CONTROL, enableStartStopControlData, 1),
             ATTRIBUTE(SAMPLING_DATA_BUFFER, samplingDataBufferData, &configured_.data),
             ATTRIBUTE(HARDWARE_BUFFER_SIZE, hardwareBufferSizeData, kHardwareBufferBytes),
             ATTRIBUTE(STALL_REASON, stallReasonData, count, indices.data()),
             ATTRIBUTE(WORKER_THREAD_PERIODIC_SLEEP_SPAN, workerThreadPeriodicSleepSpanData, 1)});
}

void PcSampler::begin_launch(CUcontext context, double sm_ns, bool may_wait) {
  enable(context);
  if (may_wait != std::exchange(is_continuous_, may_wait)) {
    configure({ATTRIBUTE(COLLECTION_MODE, collectionModeData,
                         may_wait ? CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS
                                  : CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED)});
  }

  const double cycles = sm_ns * kCyclesPerNs;
  const auto interval = static_cast<uint32_t>(std::clamp(
      std::round(std::log2(1 + cycles / kWantedSamples)), kShortestInterval, kLongestInterval));
  const double samples = cycles / std::exp2(interval_);
  // A new interval costs the next launch 0.1 s, so keep one that will do.
  if (interval_ == 0 ||
      (interval != interval_ && (samples < kFewestSamples || samples > kMostSamples))) {
    configure({ATTRIBUTE(SAMPLING_PERIOD, samplingPeriodData, interval)});
    interval_ = interval;
  }
  SAMPLING(Start, .ctx = context);
}

void PcSampler::end_launch(uint32_t id) {
  SAMPLING(Stop, .ctx = context_);
  std::string body;
  do {
    SAMPLING(GetData, .ctx = context_, .pcSamplingData = &read_.data);
    for (const CUpti_PCSamplingPCData& place :
         std::span(read_.places).first(read_.data.totalNumPcs)) {
      for (const CUpti_PCSamplingStallReason& stall :
           std::span(place.stallReason, place.stallReasonCount)) {
        add_code_value(body, place.functionName, reasons_[stall.pcSamplingStallReasonIndex],
                       place.pcOffset, stall.samples);
      }
    }
  } while (read_.data.totalNumPcs > 0);
  if (id == 0) {
    return;
  }
  if (body.empty()) {
    throw Refusal{"CUPTI returned no samples"};
  }
  send_message(CounterMessage::kCode, {bytes_of(CodeFacts{id, 1}), body});
}

void PcSampler::stand_by(CUcontext context) {
  if (interval_ != 0) {
    release();
  }
  enable(context);
}

void PcSampler::release() noexcept {
  interval_ = 0;
  is_continuous_ = false;
  if (CUcontext context = std::exchange(context_, nullptr)) {
    attempt([&] { SAMPLING(Disable, .ctx = context); });
  }
}

}  // namespace warpglass
