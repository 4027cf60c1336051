// What PM sampling reads on a chip. It can read only what fits one pass, so the list is in order of
// worth and loses its end where it must, as it does where samples come too fast to decode it all.
// None of this needs a GPU.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "telemetry/sampler.hpp"

struct CUpti_Profiler_Host_Object;

namespace warpglass {

class PmMetrics {
 public:
  // `availability` is the device's own list of counters, or null.
  PmMetrics(const std::string& chip, const uint8_t* availability, const PmRate& rate);
  PmMetrics(const PmMetrics&) = delete;
  PmMetrics& operator=(const PmMetrics&) = delete;
  ~PmMetrics();

  // As in `gpu_samples.metric`.
  const std::vector<std::string>& names() const { return names_; }
  std::span<const char*> cupti_names() { return cupti_names_; }
  std::span<const uint8_t> config() const { return config_; }

  // One value for each name.
  std::vector<float> evaluate(std::span<const uint8_t> image, size_t sample, double seconds);

 private:
  void open_host(const std::string& chip, const uint8_t* availability);
  void close_host();
  bool fits_one_pass();

  CUpti_Profiler_Host_Object* host_ = nullptr;
  std::vector<std::string> names_;
  std::vector<const char*> cupti_names_;
  std::vector<uint8_t> config_;
};

}  // namespace warpglass
