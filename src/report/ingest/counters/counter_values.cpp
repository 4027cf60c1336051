// From counter images to metrics. A kernel's passes lie in different images, each shared with other
// kernels, and are merged here.
#include "base/error.hpp"
#include "journal/changed_blocks.hpp"
#include "nvidia/chip_metrics.hpp"
#include "nvidia/merged_image.hpp"
#include "report/ingest/counters/collected.hpp"
#include "report/ingest/counters/odd_repeats.hpp"
#include "report/ingest/counters/padded_ranges.hpp"

namespace warpglass {
namespace {

constexpr const char* kInDoubt =
    "in doubt, because the repeats did different work; use --replay-mode kernel";

std::set<uint32_t> odd_passes(const MeasuredLaunch& measurement) {
  if (measurement.replay_mode == "kernel") {
    return {};
  }
  std::map<uint32_t, RangeFacts> by_pass;
  for (const auto& [pass, range] : measurement.passes) {
    by_pass[pass] = range.facts;
  }
  return odd_repeats(std::move(by_pass));
}

class Evaluator {
 public:
  explicit Evaluator(const Collected& collected) : collected_(collected) {}

  Counters evaluate() {
    std::map<const PassImage*, std::vector<std::pair<const MeasuredLaunch*, size_t>>> ranges;
    for (const MeasuredLaunch& measurement : collected_.measurements) {
      merging_[&measurement].odd = odd_passes(measurement);
      for (const auto& [pass, range] : measurement.passes) {
        ranges[range.image].emplace_back(&measurement, range.index);
      }
    }
    std::string bytes;
    for (const auto& [image, users] : ranges) {
      bytes = *image->empty;
      if (!apply_changes(image->changes, bytes)) {
        fail("a counter image in the journal is damaged. Record again.");
      }
      for (const auto& [measurement, index] : users) {
        Merging& merging = merging_[measurement];
        opened(merging.all, bytes).add(bytes, index);
        if (!merging.odd.empty() && !merging.odd.contains(image->pass)) {
          opened(merging.alike, bytes).add(bytes, index);
        }
      }
    }
    Counters counters;
    for (const MeasuredLaunch& measurement : collected_.measurements) {
      counters[&measurement] = values_of(measurement, merging_[&measurement]);
    }
    return counters;
  }

 private:
  struct Merging {
    std::set<uint32_t> odd;
    std::optional<MergedImage> all;
    std::optional<MergedImage> alike;  // Without the odd passes.
  };

  static MergedImage& opened(std::optional<MergedImage>& merged, std::string_view model) {
    return merged ? *merged : merged.emplace(model);
  }

  Metrics values_of(const MeasuredLaunch& measurement, const Merging& merging) {
    if (!measurement.plan) {
      return {{"gpu__time_duration.sum", {std::nullopt, "ns", why_incomplete(measurement)}}};
    }
    const ChipPlan& plan = *measurement.plan;
    const ChipMetrics& chip = chips_.try_emplace(plan.chip, plan.chip).first->second;
    const auto evaluate = [&](const std::optional<MergedImage>& image) {
      return image ? chip.evaluate(image->bytes(), plan.metrics)
                   : std::vector<std::optional<double>>(plan.metrics.size());
    };
    const auto values = evaluate(merging.all);
    const auto sound_values = evaluate(merging.alike);
    const bool lacks_passes = measurement.passes.size() < plan.passes;
    Metrics metrics;
    for (size_t i = 0; i < plan.metrics.size(); ++i) {
      const std::string& name = plan.metrics[i];
      if (!units_.contains(name)) {
        units_[name] = chip.describe(name).unit;
      }
      MetricValue& metric = metrics[name] = {values[i], units_[name], ""};
      if (lacks_passes && (!values[i] || chip.is_throughput(name))) {
        metric = {std::nullopt, metric.unit, why_incomplete(measurement)};
      } else if (values[i] && !merging.odd.empty() &&
                 (!sound_values[i] || chip.is_throughput(name))) {
        metric.caveat = kInDoubt;
      }
    }
    if (measurement.is_padded) {
      remove_padding(metrics, why_incomplete(measurement));
    }
    return metrics;
  }

  const Collected& collected_;
  std::map<const MeasuredLaunch*, Merging> merging_;
  std::map<std::string, ChipMetrics> chips_;
  std::map<std::string, std::string> units_;
};

}  // namespace

Counters evaluate_counters(const Collected& collected) { return Evaluator(collected).evaluate(); }

}  // namespace warpglass
