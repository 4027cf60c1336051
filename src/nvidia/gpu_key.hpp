// A small name for a GPU, on which NVML and the driver agree: the first four bytes of its UUID.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>

namespace warpglass {

// Never 0.
constexpr uint32_t gpu_key(std::span<const char, 16> uuid) {
  uint32_t key = 0;
  for (const char byte : uuid.first<4>()) {
    key = key << 8 | static_cast<uint8_t>(byte);
  }
  return key | 1;
}

// From NVML's text, GPU-1a2b3c4d-...
inline uint32_t gpu_key(const std::string& uuid) {
  return std::strtoul(uuid.c_str() + uuid.find('-') + 1, nullptr, 16) | 1;
}

}  // namespace warpglass
