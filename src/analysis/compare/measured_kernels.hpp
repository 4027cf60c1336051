// Comparing launches that have counters.
#pragma once

#include "analysis/compare/comparison.hpp"
#include "analysis/kernel/roofline.hpp"
#include "analysis/kernel/rules.hpp"

namespace warpglass {

struct RunSummary::Kernel {
  MeasuredKernel measured;
  KernelSource source;
  KernelDiagnosis diagnosis;
};
using ComparedKernels = std::vector<std::shared_ptr<const RunSummary::Kernel>>;

ComparedKernels read_compared_kernels(const Report& report);

Table compare_counters(const ComparedKernels& before, const ComparedKernels& after);

// The summed time of all measured launches, for reports with no timeline.
TimeChange compare_measured_time(const ComparedKernels& before, const ComparedKernels& after);

}  // namespace warpglass
