// Explaining a launch with no counters. Its code is stepped on the CPU, and what that gives is put
// under the names of the counters that would have measured it. So sections, verdicts and rules read
// either in the same way.
#pragma once

#include <span>

#include "report/kernels/source.hpp"
#include "report/kernels/touched_array.hpp"

namespace warpglass {

struct EstimatedLaunch {
  // Of this, the launch's shape, its device and its duration are used.
  MeasuredKernel kernel;
  std::span<const Instruction> code;
  std::string_view cubin;
  std::string arguments;
  double clock_hz = 0;
  double dram_bytes_per_second = 0;
};

struct InstructionEstimate {
  std::map<std::string, double> metrics;  // With no zeros. What is unknown is at most guessed.
  Uncertainty uncertainty;
};

struct KernelEstimate {
  std::map<std::string, MetricValue> metrics;
  std::vector<InstructionEstimate> instructions;  // For each of the code's.
  std::vector<TouchedArray> arrays;
};

// Its work is bounded. Throws Error, with a reason that follows "because", for what cannot be
// stepped.
KernelEstimate estimate_kernel(const EstimatedLaunch& launch);

}  // namespace warpglass
