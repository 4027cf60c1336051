// The kernel rules: from counters to what is wrong, where, and what a fix would gain.
#pragma once

#include "analysis/kernel/verdict.hpp"
#include "report/kernels/source.hpp"

namespace warpglass {

struct KernelFinding {
  // Its `saving_ns` is for one launch. With a timeline, replay `speedup` through that instead.
  Finding finding;
  double speedup = 1;  // How many times faster the kernel is estimated to run once this is fixed.
};

struct KernelDiagnosis {
  Verdict verdict;
  std::vector<KernelFinding> findings;  // The largest gain first. None for a healthy kernel.
  std::string outlook;                  // With no findings: what limits it, and what is left.
  std::vector<std::string> warnings;    // What spoils the measurement, such as a -G build.
};

KernelDiagnosis diagnose_kernel(const MeasuredKernel& kernel, const KernelSource& source);

}  // namespace warpglass
