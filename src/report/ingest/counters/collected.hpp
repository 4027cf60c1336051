// What the collector sent, sorted by measurement and not yet evaluated.
#pragma once

#include <deque>
#include <memory>

#include "journal/counter_records.hpp"
#include "report/ingest/run.hpp"
#include "report/kernels/measured_kernel.hpp"

namespace warpglass {

struct ChipPlan {
  std::string chip;
  std::vector<std::string> metrics;
  uint32_t passes = 0;
};

// One image, and the measurement that each of its ranges belongs to.
struct PassImage {
  std::shared_ptr<const std::string> empty;
  uint32_t pass = 0;
  std::string changes;
};

struct CodeValue {
  std::string function;
  std::string metric;
  int64_t pc_offset = 0;
  int64_t value = 0;
};

struct MeasuredLaunch {
  struct Range {
    const PassImage* image;
    size_t index;
    RangeFacts facts;
  };

  Id process_id = 0;
  MeasurementFacts facts{};
  std::string mangled_name;
  int64_t launches = 0;
  std::string replay_mode;
  std::vector<double> timed_ns;  // Between events, with no counters on.
  std::string problem;
  bool is_padded = false;
  bool is_uncounted = false;
  bool was_hindered = false;
  bool is_withdrawn = false;
  std::optional<std::string> arguments;
  std::optional<ArgumentFacts> traced;  // For a launch of the timeline.

  std::shared_ptr<const ChipPlan> plan;
  std::map<uint32_t, Range> passes;  // A later range replaces an earlier one of the same pass.
  std::optional<std::vector<CodeValue>> samples;
  std::optional<std::vector<CodeValue>> instruction_counts;

  size_t stages() const { return passes.size() + (samples ? 1 : 0) + (instruction_counts ? 1 : 0); }
  bool has_all_passes() const { return plan && passes.size() >= plan->passes; }
};

struct Collected {
  std::deque<MeasuredLaunch> measurements;
  std::deque<PassImage> images;
  std::map<uint64_t, std::string> cubins;  // By hash, as frames.
  std::set<std::string> passed_over;
};

using Metrics = std::map<std::string, MetricValue>;
using Counters = std::map<const MeasuredLaunch*, Metrics>;

// Has an entry for every measurement.
Counters evaluate_counters(const Collected& collected);

// Writes the instructions, their values and the metrics derived from them. Returns each code's id.
using KernelIds = std::map<const MeasuredLaunch*, Id>;
KernelIds write_code(const Collected& collected, const KernelIds& kernels, Run& run);

// Gives the launches that were described on a timeline their times and counts from it, and
// withdraws those that take little of its time or that another measurement stands for.
void choose_traced_launches(Collected& collected, Run& run);

// Why a measurement lacks a stage.
std::string why_incomplete(const MeasuredLaunch& measurement);

TableWriter& metric_rows(Run& run);

}  // namespace warpglass
