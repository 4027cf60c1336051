// What `monitor` prints: the table for people, and the queries and dmon lines for scripts.
#pragma once

#include <chrono>
#include <map>

#include "nvidia/nvml.hpp"

namespace warpglass {

using Devices = std::span<const NvmlDevice>;

// A field as a whole number or a word, with `unit` after it, or N/A.
std::string shown(const Value& value, std::string_view unit = {});

std::string driver_line(const NvmlDevice& device);
std::string throttling_text(const NvmlDevice& device);
Table process_table(Devices devices);

std::string overview_text(Devices devices);
std::string overview_json(Devices devices);
std::string device_list(Devices devices);

// --query-gpu and --query-compute-apps, in nvidia-smi's CSV.
class DeviceQuery {
 public:
  enum Subject { kDevices, kProcesses };
  // Fails on an unknown field.
  DeviceQuery(Subject subject, std::span<const std::string> fields, bool shows_units);

  std::string heading() const;
  std::string rows(Devices devices) const;

  static std::string help(Subject subject);

 private:
  std::string row(const NvmlDevice& device, const GpuProcess& process) const;

  Subject subject_;
  bool shows_units_;
  std::vector<const DeviceField*> fields_;
  std::vector<std::string> headings_;
};

// dmon: one line for each device and sample.
class DeviceLines {
 public:
  // `groups` holds letters of pucvmet, and `stamps` of DT. Fails on others.
  DeviceLines(const std::string& groups, const std::string& stamps);

  std::string heading() const;
  std::string rows(Devices devices);

  struct Column;

 private:
  struct Reading {
    int64_t total_us;
    std::chrono::steady_clock::time_point time;
  };
  Value share_since_last(const NvmlDevice& device, const Column& column);

  std::vector<const Column*> columns_;
  bool shows_date_;
  bool shows_time_;
  std::map<std::pair<int, const Column*>, Reading> last_;
};

}  // namespace warpglass
