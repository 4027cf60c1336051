// The kernel rules: from counters to what is wrong, where, and what a fix would gain.
#pragma once

#include "analysis/kernel/launch_floor.hpp"
#include "analysis/kernel/verdict.hpp"
#include "report/kernels/source.hpp"

namespace warpglass {

// It ends the advice of such a fix.
constexpr const char* kChangesResults = " This changes numerical results.";

struct KernelFinding {
  // Its `saving_ns` is for one launch. With a timeline, replay `speedup` through that instead.
  Finding finding;
  double speedup = 1;  // How many times faster the kernel is estimated to run once this is fixed.
  double speedup_low = 1;
  double speedup_high = 1;
  bool changes_results = false;
  bool changes_work = false;  // Only such a fix gets below the floor.
  bool is_rewrite = false;    // The new kernel has none of the old one's other faults.
  bool is_in_code = false;    // Its line is at fault, and not the launch.
};

struct KernelDiagnosis {
  Verdict verdict;
  std::optional<LaunchFloor> floor;
  std::vector<KernelFinding> findings;  // The largest gain first. None for a healthy kernel.
  std::string outlook;                  // With no findings: what limits it, and what is left.
  std::string time_spent;             // The main stall and the hottest lines, if there are samples.
  std::vector<std::string> warnings;  // What spoils the measurement, such as a -G build.
};

KernelDiagnosis diagnose_kernel(const MeasuredKernel& kernel, const KernelSource& source);

}  // namespace warpglass
