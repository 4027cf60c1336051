// The GPU's performance monitors. They count for the whole device, whichever process runs on it,
// and the GPU itself writes each sample to a buffer, so the program does no work for them.

#include <cuda.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/words.hpp"
#include "telemetry/cupti_calls.hpp"
#include "telemetry/pm_metrics.hpp"
#include "telemetry/sampler.hpp"

#define PM_CALL(name, ...) \
  CUPTI_CALL(cuptiPmSampling##name, CUpti_PmSampling_##name##_Params, __VA_ARGS__)

namespace warpglass {
namespace {

// NVML's series have the GPUs' own numbers.
constexpr uint16_t kFirstSeries = 1000;
constexpr size_t kHardwareBufferBytes = size_t{256} << 20;
// A decoded sample takes about 20 KB, and the image is cleared for each round.
constexpr uint32_t kSamplesPerRound = 256;
// So that a sampler which cannot keep up still hears its orders.
constexpr int kMostRounds = 400;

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

class PmSampler : public DeviceSampler {
 public:
  PmSampler(size_t device, double frequency_hz)
      : device_(device),
        series_(kFirstSeries + device),
        interval_ns_(static_cast<uint64_t>(1e9 / frequency_hz)),
        chip_(chip_of(device)),
        availability_(availability_of(device)),
        metrics_(chip_, availability_.data()) {
    Packet().add(GpuSeriesRecord{.series = series_, .device = machine_number_of(device)},
                 uuid_of(static_cast<CUdevice>(device)) + '\0' + join(metrics_.names(), {"\0", 1}));
  }

  // The counters are held only while a window is open, so that other tools can have them between.
  void start() override {
    sampling_ = PM_CALL(Enable, .deviceIndex = device_).pPmSamplingObject;
    // These chips have no timer, and count cycles of a clock that runs at about 1 GHz.
    const bool counts_cycles = chip_.starts_with("TU") || chip_ == "GA100";
    PM_CALL(SetConfig, .pPmSamplingObject = sampling_, .configSize = metrics_.config().size(),
            .pConfig = metrics_.config().data(), .hardwareBufferSize = kHardwareBufferBytes,
            .samplingInterval = interval_ns_,
            .triggerMode = counts_cycles ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                                         : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
    image_.resize(PM_CALL(GetCounterDataSize, .pPmSamplingObject = sampling_,
                          .pMetricNames = metrics_.cupti_names().data(),
                          .numMetrics = metrics_.cupti_names().size(),
                          .maxSamples = kSamplesPerRound)
                      .counterDataSize);
    clear_image();
    last_end_ns_ = 0;
    PM_CALL(Start, .pPmSamplingObject = sampling_);
  }

  void collect() override {
    if (drain()) {
      // After an overflow the hardware writes no more until it is set up again.
      const uint64_t last_end_ns = last_end_ns_;
      stop();
      start();
      last_end_ns_ = last_end_ns;
    }
  }

  void stop() override {
    PM_CALL(Stop, .pPmSamplingObject = sampling_);
    drain();
    PM_CALL(Disable, .pPmSamplingObject = sampling_);
  }

 private:
  void clear_image() {
    CUPTI_CALL(cuptiPmSamplingCounterDataImageInitialize,
               CUpti_PmSampling_CounterDataImage_Initialize_Params, .pPmSamplingObject = sampling_,
               .counterDataSize = image_.size(), .pCounterData = image_.data());
  }

  // Returns whether the hardware's buffer has overflowed.
  bool drain() {
    Packet packet;
    for (int round = 0; round < kMostRounds; ++round) {
      CUpti_PmSampling_DecodeData_Params decoded{
          .structSize = CUpti_PmSampling_DecodeData_Params_STRUCT_SIZE,
          .pPmSamplingObject = sampling_,
          .pCounterDataImage = image_.data(),
          .counterDataImageSize = image_.size()};
      const CUptiResult result = try_cupti("cuptiPmSamplingDecodeData", &decoded);
      if (result == CUPTI_ERROR_OUT_OF_MEMORY || decoded.overflow != 0) {
        return true;
      }
      check_cupti("cuptiPmSamplingDecodeData", result);
      const size_t count = PM_CALL(GetCounterDataInfo, .pCounterDataImage = image_.data(),
                                   .counterDataImageSize = image_.size())
                               .numCompletedSamples;
      for (size_t sample = 0; sample < count; ++sample) {
        add_sample(sample, packet);
      }
      if (count > 0) {
        clear_image();
      }
      if (decoded.decodeStopReason != CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL) {
        break;
      }
    }
    return false;
  }

  void add_sample(size_t sample, Packet& packet) {
    const auto span = CUPTI_CALL(cuptiPmSamplingCounterDataGetSampleInfo,
                                 CUpti_PmSampling_CounterData_GetSampleInfo_Params,
                                 .pPmSamplingObject = sampling_, .pCounterDataImage = image_.data(),
                                 .counterDataImageSize = image_.size(), .sampleIndex = sample);
    // The first sample reaches back to before the start.
    const uint64_t length_ns = span.endTimestamp - span.startTimestamp;
    if (length_ns == 0 || length_ns > 100 * interval_ns_) {
      return;
    }
    if (last_end_ns_ != 0 && span.startTimestamp > last_end_ns_ + interval_ns_) {
      packet.add(LossRecord{.count = (span.startTimestamp - last_end_ns_) / interval_ns_},
                 std::string("GPU metrics") + '\0' +
                     "samples came faster than they were read; lower --gpu-metrics-frequency");
    }
    last_end_ns_ = span.endTimestamp;
    packet.add_sample(series_, span.startTimestamp,
                      metrics_.evaluate(image_, sample, static_cast<double>(length_ns) / 1e9));
  }

  size_t device_;
  uint16_t series_;
  uint64_t interval_ns_;
  std::string chip_;
  std::vector<uint8_t> availability_;
  PmMetrics metrics_;
  CUpti_PmSampling_Object* sampling_ = nullptr;
  std::vector<uint8_t> image_;
  uint64_t last_end_ns_ = 0;
};

}  // namespace

DeviceSamplers pm_samplers(double frequency_hz) {
  int count = 0;
  call_driver("cuInit", 0U);
  call_driver("cuDeviceGetCount", &count);
  CUPTI_CALL(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params, .pPriv = nullptr);
  DeviceSamplers samplers;
  for (int device = 0; device < count; ++device) {
    samplers.push_back(std::make_unique<PmSampler>(device, frequency_hz));
  }
  return samplers;
}

}  // namespace warpglass
