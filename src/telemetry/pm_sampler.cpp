// The GPU's performance monitors. They count for the whole device, whichever process runs on it,
// and the GPU itself writes each sample to a buffer, so the program does no work for them.

#include <cuda.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <future>

#include "base/error.hpp"
#include "base/words.hpp"
#include "journal/shared_memory.hpp"
#include "telemetry/cupti_calls.hpp"
#include "telemetry/pm_metrics.hpp"
#include "telemetry/sampler.hpp"

#define PM_CALL(name, ...) \
  CUPTI_CALL(cuptiPmSampling##name, CUpti_PmSampling_##name##_Params, __VA_ARGS__)

namespace warpglass {
namespace {

// NVML's series have the GPUs' own numbers.
constexpr uint16_t kFirstSeries = 1000;
// About half a second at 10 kHz. Setting it up takes 2 ms a megabyte.
constexpr size_t kHardwareBufferBytes = size_t{64} << 20;
// Decoding drops what does not fit its image, where a sample takes tens of kilobytes.
constexpr uint64_t kImageNs = 150'000'000;
constexpr uint64_t kFewestInImage = 64;
constexpr uint64_t kMostInImage = 4096;
constexpr uint64_t kLongestSample = 100;  // In intervals.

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
    take_counters();
    last_end_ns_ = 0;
  }

  void collect() override {
    if (!decode()) {
      stop();
      take_counters();
    }
  }

  void flush() override {
    if (evaluation_.valid()) {
      evaluation_.get();
    }
  }

  void stop() override {
    PM_CALL(Stop, .pPmSamplingObject = sampling_);
    const uint64_t stopped_ns = read_clock_ns(CLOCK_REALTIME);
    if (!decode() || was_full_) {
      skip_to(stopped_ns);
    }
    flush();
    PM_CALL(Disable, .pPmSamplingObject = sampling_);
  }

 private:
  struct Sample {
    size_t index;
    uint64_t start_ns;
    uint64_t length_ns;
  };

  void take_counters() {
    sampling_ = PM_CALL(Enable, .deviceIndex = device_).pPmSamplingObject;
    // These chips have no timer, and count cycles of a clock that runs at about 1 GHz.
    const bool counts_cycles = chip_.starts_with("TU") || chip_ == "GA100";
    PM_CALL(SetConfig, .pPmSamplingObject = sampling_, .configSize = metrics_.config().size(),
            .pConfig = metrics_.config().data(), .hardwareBufferSize = kHardwareBufferBytes,
            .samplingInterval = interval_ns_,
            .triggerMode = counts_cycles ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                                         : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
    make_images();
    PM_CALL(Start, .pPmSamplingObject = sampling_);
  }

  void make_images() {
    const auto capacity = static_cast<uint32_t>(
        std::clamp<uint64_t>(kImageNs / interval_ns_, kFewestInImage, kMostInImage));
    empty_image_.resize(PM_CALL(GetCounterDataSize, .pPmSamplingObject = sampling_,
                                .pMetricNames = metrics_.cupti_names().data(),
                                .numMetrics = metrics_.cupti_names().size(), .maxSamples = capacity)
                            .counterDataSize);
    CUPTI_CALL(cuptiPmSamplingCounterDataImageInitialize,
               CUpti_PmSampling_CounterDataImage_Initialize_Params, .pPmSamplingObject = sampling_,
               .counterDataSize = empty_image_.size(), .pCounterData = empty_image_.data());
    image_ = evaluated_image_ = empty_image_;
  }

  // False if the sampling has to be set up again, as it has after an overflow.
  bool decode() {
    CUpti_PmSampling_DecodeData_Params decoded{
        .structSize = CUpti_PmSampling_DecodeData_Params_STRUCT_SIZE,
        .pPmSamplingObject = sampling_,
        .pCounterDataImage = image_.data(),
        .counterDataImageSize = image_.size()};
    const CUptiResult result = try_cupti("cuptiPmSamplingDecodeData", &decoded);
    if (result == CUPTI_ERROR_OUT_OF_MEMORY || decoded.overflow != 0) {
      return false;
    }
    check_cupti("cuptiPmSamplingDecodeData", result);
    was_full_ = decoded.decodeStopReason == CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL;
    const auto info = PM_CALL(GetCounterDataInfo, .pCounterDataImage = image_.data(),
                              .counterDataImageSize = image_.size());
    // After a full image CUPTI can lose its place, and then calls empty samples complete.
    if (info.numPopulatedSamples < info.numCompletedSamples) {
      return false;
    }
    if (info.numCompletedSamples > 0) {
      std::vector<Sample> samples = time_samples(info.numCompletedSamples);
      flush();
      image_.swap(evaluated_image_);
      evaluation_ = std::async(std::launch::async, &PmSampler::evaluate, this, std::move(samples));
    }
    return true;
  }

  // Counts what is missing since the last sample.
  void skip_to(uint64_t unix_ns) {
    if (last_end_ns_ != 0 && unix_ns >= last_end_ns_ + interval_ns_) {
      Packet().add(LossRecord{.count = (unix_ns - last_end_ns_) / interval_ns_},
                   std::string("GPU metrics") + '\0' +
                       "samples came faster than they were read; lower --gpu-metrics-frequency");
      last_end_ns_ = unix_ns;
    }
  }

  std::vector<Sample> time_samples(size_t count) {
    std::vector<Sample> samples;
    for (size_t index = 0; index < count; ++index) {
      const auto span =
          CUPTI_CALL(cuptiPmSamplingCounterDataGetSampleInfo,
                     CUpti_PmSampling_CounterData_GetSampleInfo_Params,
                     .pPmSamplingObject = sampling_, .pCounterDataImage = image_.data(),
                     .counterDataImageSize = image_.size(), .sampleIndex = index);
      // The first sample reaches back to before the start.
      const uint64_t length_ns = span.endTimestamp - span.startTimestamp;
      if (length_ns == 0 || length_ns > kLongestSample * interval_ns_) {
        continue;
      }
      skip_to(span.startTimestamp);
      last_end_ns_ = span.endTimestamp;
      samples.push_back({index, span.startTimestamp, length_ns});
    }
    return samples;
  }

  // This takes about as long as decoding, so the two run side by side.
  void evaluate(const std::vector<Sample>& samples) {
    Packet packet;
    for (const Sample& sample : samples) {
      const double seconds = static_cast<double>(sample.length_ns) / 1e9;
      packet.add_sample(series_, sample.start_ns,
                        metrics_.evaluate(evaluated_image_, sample.index, seconds));
    }
    // Several times faster than having CUPTI initialize it again.
    evaluated_image_ = empty_image_;
  }

  size_t device_;
  uint16_t series_;
  uint64_t interval_ns_;
  std::string chip_;
  std::vector<uint8_t> availability_;
  PmMetrics metrics_;
  CUpti_PmSampling_Object* sampling_ = nullptr;
  std::vector<uint8_t> empty_image_;
  std::vector<uint8_t> image_;
  std::vector<uint8_t> evaluated_image_;
  uint64_t last_end_ns_ = 0;
  bool was_full_ = false;
  std::future<void> evaluation_;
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
