// A chip's metrics, the passes that they take, and their values in a counter image. None of it
// needs a GPU or a driver.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace warpglass {

class ProfilerHost;

struct MetricDescription {
  std::string description;
  std::string unit;
  std::string type;  // counter, ratio or throughput.
};

// "dram__bytes" for "dram__bytes.sum.per_second".
std::string_view base_metric(std::string_view metric);

class ChipMetrics {
 public:
  // `chip` is as chip_named() gives it.
  explicit ChipMetrics(const std::string& chip);
  ChipMetrics(const ChipMetrics&) = delete;
  ChipMetrics& operator=(const ChipMetrics&) = delete;
  ~ChipMetrics();

  const std::string& chip() const { return chip_; }

  std::vector<std::string> base_names() const;
  // What may follow a base name: ".sum", ".avg.per_second"... None for an unknown one.
  std::span<const std::string> suffixes(std::string_view base) const;
  // Whether this is a base name with one of its suffixes.
  bool has(std::string_view metric) const;

  // Such a metric is the largest of its parts, and CUPTI skips those that it lacks.
  bool is_throughput(std::string_view metric) const;

  // Takes a known name, with or without a suffix. This takes about 2 ms.
  MetricDescription describe(const std::string& metric) const;

  size_t passes(std::span<const std::string> metrics) const;

  // The values in an image's first range. One is empty where a pass that it needs is missing.
  std::vector<std::optional<double>> evaluate(std::string_view image,
                                              std::span<const std::string> metrics) const;

 private:
  std::string chip_;
  std::unique_ptr<ProfilerHost> host_;
  std::map<std::string, int, std::less<>> types_;
  mutable std::map<std::string, std::vector<std::string>, std::less<>> suffixes_;
};

}  // namespace warpglass
