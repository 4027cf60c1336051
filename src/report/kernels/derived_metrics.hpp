// The metrics that we compute ourselves: launch__* from a launch's shape, and derived__* from its
// instructions. Counting operations by opcode saves the passes that CUPTI would take for them.
#pragma once

#include <functional>
#include <span>

#include "report/kernels/source.hpp"

namespace warpglass {

// The prefix of CUPTI's sample counts. A stall reason follows it.
constexpr std::string_view kStallSamples = "smsp__pcsamp_warps_issue_stalled_";

struct ComputedMetric {
  enum Origin { kLaunch, kSamples, kInstructionCounts };

  std::string name;
  Origin origin;
  std::string unit;
  std::string description;
  std::function<std::optional<double>(const MeasuredKernel&)> of_launch;  // For kLaunch.
  std::function<int64_t(const Instruction&)> of_instruction;              // For the others.
  bool needs_opcodes = false;
};

std::span<const ComputedMetric> computed_metrics();
const ComputedMetric* find_computed_metric(std::string_view name);

}  // namespace warpglass
