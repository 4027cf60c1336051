// The GPUs that the PM sampler sees, by CUDA's numbers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warpglass {

struct PmDevice {
  size_t index;
  uint16_t machine_number;  // As `monitor` shows it.
  std::string uuid;
  std::string chip;
  std::vector<uint8_t> availability;  // CUPTI's list of its counters.
};

// Starts the driver and CUPTI's profiler.
std::vector<PmDevice> pm_devices();

}  // namespace warpglass
