#include "analysis/kernel/explanations.hpp"

#include <cctype>
#include <mutex>

#include "analysis/kernel/toml_files.hpp"
#include "base/embedded.hpp"
#include "base/error.hpp"
#include "nvidia/chip_metrics.hpp"
#include "nvidia/nvprof_names.hpp"
#include "report/kernels/derived_metrics.hpp"

namespace warpglass {

std::span<const EmbeddedFile> kernel_explanation_files();

namespace {

std::string letters_of(std::string_view term) {
  std::string letters;
  for (const unsigned char letter : term) {
    if (std::isalnum(letter) != 0) {
      letters += static_cast<char>(std::tolower(letter));
    }
  }
  return letters;
}

std::string describe_metric(const std::string& metric) {
  if (const ComputedMetric* computed = find_computed_metric(metric)) {
    return computed->description;
  }
  // A chip takes long to open. They are never closed, as CUPTI may be gone first at exit.
  static auto& chips = *new std::map<std::string, ChipMetrics>();
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  try {
    for (const char* chip : {"gh100", "gb100", "gb202", "ad102", "ga100", "tu102"}) {
      const ChipMetrics& metrics = chips.try_emplace(chip, chip).first->second;
      if (!metrics.suffixes(base_metric(metric)).empty()) {
        return text("CUPTI describes it as: {}.", metrics.describe(metric).description);
      }
    }
  } catch (const Error& error) {
    return text("There is no description at hand: {}", error.what());
  }
  return {};
}

}  // namespace

std::span<const KernelExplanation> kernel_explanations() {
  static const std::vector<KernelExplanation> all = parse_explanations(kernel_explanation_files());
  return all;
}

const KernelExplanation* find_explanation(std::span<const KernelExplanation> entries,
                                          std::string_view term) {
  const std::string wanted = letters_of(term);
  for (const KernelExplanation& entry : entries) {
    if (letters_of(entry.term) == wanted || letters_of(entry.title) == wanted) {
      return &entry;
    }
  }
  return nullptr;
}

std::optional<KernelExplanation> explain_kernel_term(std::string_view term) {
  if (const KernelExplanation* listed = find_explanation(kernel_explanations(), term)) {
    return *listed;
  }
  const std::string metric(current_metric_name(term));
  const size_t unit_end = metric.find("__");
  std::string meaning = unit_end == std::string::npos ? "" : describe_metric(metric);
  if (meaning.empty()) {
    return std::nullopt;
  }
  if (metric != term) {
    meaning = text("nvprof's name for what is now {}. {}", metric, meaning);
  }
  if (const KernelExplanation* unit =
          find_explanation(kernel_explanations(), metric.substr(0, unit_end))) {
    meaning += text(" It is counted in: {}. {}", unit->title, unit->meaning);
  }
  return KernelExplanation{std::string(term), "metric", metric, meaning, "", ""};
}

}  // namespace warpglass
