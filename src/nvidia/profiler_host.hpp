// The host half of CUPTI's profiler, which knows a chip's metrics and needs no GPU.
#pragma once

#include <cupti_profiler_host.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "nvidia/cupti_calls.hpp"

// The counter libraries are the user's, and may be older than our headers. CUPTI refuses parameters
// that are larger than those it knows, so this ends before the fields that we do not read.
#undef CUpti_Profiler_Host_GetMetricProperties_Params_STRUCT_SIZE
#define CUpti_Profiler_Host_GetMetricProperties_Params_STRUCT_SIZE \
  CUPTI_PROFILER_STRUCT_SIZE(CUpti_Profiler_Host_GetMetricProperties_Params, metricType)

#define HOST_CALL(name, ...)                                   \
  CHECKED_CUPTI_CALL(check_host_call, cuptiProfilerHost##name, \
                     CUpti_Profiler_Host_##name##_Params, __VA_ARGS__)

namespace warpglass {

void check_host_call(const char* function, CUptiResult result);

class ProfilerHost {
 public:
  // `availability` is a device's own list of counters, or empty.
  ProfilerHost(std::string chip, CUpti_ProfilerType type, std::vector<uint8_t> availability = {});
  ProfilerHost(const ProfilerHost&) = delete;
  ProfilerHost& operator=(const ProfilerHost&) = delete;
  ~ProfilerHost();

  CUpti_Profiler_Host_Object* get() const { return object_; }

  // They cannot be taken out again, so another choice of metrics needs another host.
  CUptiResult try_adding(std::span<const char*> metrics);

  struct Configuration {
    std::vector<uint8_t> image;
    size_t passes = 0;
  };
  // For the metrics that were added.
  Configuration configure();

 private:
  // CUPTI keeps the pointers that it is given.
  std::string chip_;
  std::vector<uint8_t> availability_;
  CUpti_Profiler_Host_Object* object_ = nullptr;
};

}  // namespace warpglass
