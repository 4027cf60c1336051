#include "gpu/chip_metrics.hpp"

#include <cupti_profiler_host.h>
#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "base/error.hpp"
#include "gpu/locate.hpp"
#include "gpu/older_cupti.hpp"

namespace warpglass {
namespace {
namespace fs = std::filesystem;

CounterLibraries find_libraries() {
  for (const Path& host : find_cuda_files("libnvperf_host.so")) {
    const Path folder = host.parent_path();
    for (const char* cupti : {"libcupti.so.13", "libcupti.so.12"}) {
      if (fs::exists(folder / cupti) && fs::exists(folder / "libnvperf_target.so")) {
        const Path checkpoint = folder / "libcheckpoint.so";
        return {
            folder / cupti, host, folder / "libnvperf_target.so",
            fs::exists(checkpoint) ? checkpoint : find_cuda_file("libcheckpoint.so").value_or("")};
      }
    }
  }
  fail(
      "hardware counters need NVIDIA's libnvperf_host.so, which was not found. Install CUPTI 13.1 "
      "(`pip install nvidia-cuda-cupti`, or conda's cuda-cupti-dev), or name its folder in "
      "WARPGLASS_CUDA_PATH.");
}

void* open_library(const Path& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) {
    fail("cannot load {}. Name a working CUPTI's folder in WARPGLASS_CUDA_PATH.", dlerror());
  }
  return library;
}

template <class Params>
void call(const char* name, Params& params) {
  static void* const library = [] {
    open_library(counter_libraries().host);  // CUPTI then finds it by name.
    return open_library(counter_libraries().cupti);
  }();
  const auto function = reinterpret_cast<CUptiResult (*)(Params*)>(dlsym(library, name));
  if (function == nullptr) {
    fail("{} is too old for hardware counters. Install CUPTI 13.1.",
         counter_libraries().cupti.string());
  }
  if (const CUptiResult result = function(&params); result != CUPTI_SUCCESS) {
    fail("{} failed with CUPTI error {}, in {}. A newer CUPTI may know this chip or metric.", name,
         static_cast<int>(result), counter_libraries().cupti.string());
  }
}

// Calls cuptiProfilerHostNAME and gives its parameters back, with the results filled in.
#define HOST_CALL(name, ...)                                                         \
  [&] {                                                                              \
    CUpti_Profiler_Host_##name##_Params params{                                      \
        .structSize = CUpti_Profiler_Host_##name##_Params_STRUCT_SIZE, __VA_ARGS__}; \
    call("cuptiProfilerHost" #name, params);                                         \
    return params;                                                                   \
  }()

CUpti_Profiler_Host_Object* open_host(std::string chip) {
  std::ranges::transform(chip, chip.begin(), toupper);
  return HOST_CALL(Initialize, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                   .pChipName = chip.c_str())
      .pHostObject;
}

void close_host(CUpti_Profiler_Host_Object* host) { HOST_CALL(Deinitialize, .pHostObject = host); }

std::vector<const char*> c_strings(std::span<const std::string> words) {
  std::vector<const char*> pointers;
  pointers.reserve(words.size());
  for (const std::string& word : words) {
    pointers.push_back(word.c_str());
  }
  return pointers;
}

// CUPTI 13 has no call that merges images, and its headers no longer declare those of the library
// beneath it. Their parameters are a size, a null pointer, and fields of 8 bytes each, but for a
// last one of 4. `results` more fields follow the inputs, and the last of them is returned.
uint64_t call_perfworks(const char* name, std::vector<uint64_t> fields, size_t results = 0,
                        size_t short_by = 0) {
  static void* const library = open_library(counter_libraries().host);
  fields.resize(fields.size() + results);
  fields.insert(fields.begin(), {(fields.size() + 2) * sizeof(uint64_t) - short_by, 0});
  const auto function = reinterpret_cast<int (*)(void*)>(dlsym(library, name));
  if (function == nullptr || function(fields.data()) != 0) {
    fail("{} failed in {}. Install CUPTI 13.1.", name, counter_libraries().host.string());
  }
  return fields.back();
}

uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

// CUPTI 12 knows a metric only with a suffix.
std::string name_for_cupti(const std::string& metric, int type) {
  constexpr const char* kSuffixes[] = {".sum", ".ratio", ".avg.pct_of_peak_sustained_elapsed"};
  const bool needs_suffix =
      counter_libraries().cupti.extension() == ".12" && metric == base_metric(metric);
  return needs_suffix ? metric + kSuffixes[type] : metric;
}

// CUPTI names a unit after where it is counted ("l2_sector"), and ignores the suffix.
std::string unit_of(std::string_view metric, std::string unit) {
  if (metric.find(".pct") != std::string_view::npos || unit == "percent") {
    return "%";
  }
  constexpr std::pair<std::string_view, std::string_view> kPlain[] = {
      {"nanosecond", "ns"},     {"warp", "warp"},        {"cycle", "cycle"},
      {"sector", "sector"},     {"request", "request"},  {"wavefront", "wavefront"},
      {"conflict", "conflict"}, {"instruction", "inst"}, {"math_op", "op"},
      {"cta", "block"}};
  for (const auto& [ending, plain] : kPlain) {
    if (unit.ends_with(ending) && unit.find('/') == std::string::npos) {
      unit = plain;
      break;
    }
  }
  if (metric.ends_with(".per_second")) {
    return unit == "cycle" ? "Hz" : unit + "/s";
  }
  const bool per_cycle =
      metric.find(".per_cycle") != std::string_view::npos || metric.ends_with(".peak_sustained");
  return per_cycle && unit != "warp" ? unit + "/cycle" : unit;
}

}  // namespace

const CounterLibraries& counter_libraries() {
  static const CounterLibraries libraries = find_libraries();
  return libraries;
}

std::string_view base_metric(std::string_view metric) {
  // A few names have dots before the unit, as "LTS.TriageCompute.lts__throughput" does.
  const size_t unit_end = metric.find("__");
  return metric.substr(0, metric.find('.', unit_end == std::string_view::npos ? 0 : unit_end));
}

MergedImage::MergedImage(std::string_view model) {
  const char* const range_name = "0";
  call_perfworks("NVPW_InitializeHost", {});
  const char* const extract = "NVPW_CounterData_ExtractCounterDataPrefix";
  std::string prefix(call_perfworks(extract, {address_of(model.data()), model.size(), 0}, 1), '\0');
  call_perfworks(
      extract, {address_of(model.data()), model.size(), address_of(prefix.data()), prefix.size()});
  constexpr uint64_t kOneRangeAndNode = uint64_t{1} << 32 | 1;
  constexpr uint64_t kLongestRangeName = 64;
  std::vector<uint64_t> copy = {address_of(prefix.data()), prefix.size(), kOneRangeAndNode,
                                kLongestRangeName, address_of(model.data())};
  bytes_.resize(call_perfworks("NVPW_CounterData_CalculateCounterDataImageCopySize", copy, 1));
  copy.push_back(address_of(bytes_.data()));
  call_perfworks("NVPW_CounterData_InitializeCounterDataImageCopy", copy);
  combiner_ = reinterpret_cast<void*>(
      call_perfworks("NVPW_CounterDataCombiner_Create", {address_of(bytes_.data())}, 1));
  call_perfworks("NVPW_CounterDataCombiner_CreateRange",
                 {address_of(combiner_), 1, address_of(&range_name)}, 1);
}

MergedImage::~MergedImage() {
  call_perfworks("NVPW_CounterDataCombiner_Destroy", {address_of(combiner_)});
}

void MergedImage::add(std::string_view image, size_t range) {
  // The target's range and weight, then the source, its range and its weight.
  call_perfworks("NVPW_CounterDataCombiner_AccumulateIntoRange",
                 {address_of(combiner_), 0, 1, address_of(image.data()), range, 1}, 0, 4);
}

ChipMetrics::ChipMetrics(const std::string& chip) : chip_(chip), host_(open_host(chip)) {
  for (int type = 0; type < CUPTI_METRIC_TYPE__COUNT; ++type) {
    const auto list = HOST_CALL(GetBaseMetrics, .pHostObject = host_,
                                .metricType = static_cast<CUpti_MetricType>(type));
    for (const char* name : std::span(list.ppMetricNames, list.numMetrics)) {
      types_.emplace(name, type);
    }
  }
}

ChipMetrics::~ChipMetrics() { close_host(host_); }

std::vector<std::string> ChipMetrics::base_names() const {
  std::vector<std::string> names;
  names.reserve(types_.size());
  for (const auto& [name, type] : types_) {
    names.push_back(name);
  }
  return names;
}

std::span<const std::string> ChipMetrics::suffixes(std::string_view base) const {
  const auto found = types_.find(base);
  if (found == types_.end()) {
    return {};
  }
  std::vector<std::string>& known = suffixes_[found->first];
  if (known.empty()) {
    const std::string name = name_for_cupti(found->first, found->second);
    const auto list = HOST_CALL(GetSubMetrics, .pHostObject = host_,
                                .metricType = static_cast<CUpti_MetricType>(found->second),
                                .pMetricName = name.c_str());
    known.assign(list.ppSubMetrics, list.ppSubMetrics + list.numOfSubmetrics);
  }
  return known;
}

bool ChipMetrics::has(std::string_view metric) const {
  const std::string_view base = base_metric(metric);
  const std::span<const std::string> allowed = suffixes(base);
  return std::ranges::find(allowed, metric.substr(base.size())) != allowed.end();
}

bool ChipMetrics::is_throughput(std::string_view metric) const {
  const auto found = types_.find(base_metric(metric));
  return found != types_.end() && found->second == CUPTI_METRIC_TYPE_THROUGHPUT;
}

MetricDescription ChipMetrics::describe(const std::string& metric) const {
  constexpr const char* kTypes[] = {"counter", "ratio", "throughput"};
  const auto type = types_.find(metric);
  const std::string name = type != types_.end() ? name_for_cupti(metric, type->second) : metric;
  const auto found =
      HOST_CALL(GetMetricProperties, .pHostObject = host_, .pMetricName = name.c_str());
  return {found.pDescription != nullptr ? found.pDescription : "",
          unit_of(metric, found.pDimUnit != nullptr ? found.pDimUnit : ""),
          kTypes[found.metricType]};
}

size_t ChipMetrics::passes(std::span<const std::string> metrics) const {
  if (metrics.empty()) {
    return 0;
  }
  // A host object keeps the metrics added to it, so each count needs a new one.
  const std::unique_ptr<CUpti_Profiler_Host_Object, decltype(&close_host)> host(open_host(chip_),
                                                                                close_host);
  std::vector<const char*> names = c_strings(metrics);
  HOST_CALL(ConfigAddMetrics, .pHostObject = host.get(), .ppMetricNames = names.data(),
            .numMetrics = names.size());
  std::vector<uint8_t> config(
      HOST_CALL(GetConfigImageSize, .pHostObject = host.get()).configImageSize);
  HOST_CALL(GetConfigImage, .pHostObject = host.get(), .configImageSize = config.size(),
            .pConfigImage = config.data());
  return HOST_CALL(GetNumOfPasses, .configImageSize = config.size(), .pConfigImage = config.data())
      .numOfPasses;
}

std::vector<std::optional<double>> ChipMetrics::evaluate(
    std::string_view image, std::span<const std::string> metrics) const {
  std::vector<const char*> names = c_strings(metrics);
  std::vector<double> numbers(names.size());
  HOST_CALL(EvaluateToGpuValues, .pHostObject = host_,
            .pCounterDataImage = reinterpret_cast<const uint8_t*>(image.data()),
            .counterDataImageSize = image.size(), .ppMetricNames = names.data(),
            .numMetrics = names.size(), .pMetricValues = numbers.data());
  std::vector<std::optional<double>> values;
  values.reserve(numbers.size());
  for (const double number : numbers) {
    values.push_back(std::isfinite(number) ? std::optional(number) : std::nullopt);
  }
  return values;
}

}  // namespace warpglass
