#include "analysis/timeline/kernel_choice.hpp"

#include <algorithm>

namespace warpglass {

constexpr size_t kMostChosen = 10;

std::vector<std::string> decisive_kernels(const Analysis& analysis) {
  // Up to this many are measured in a few seconds, so none need be left out.
  constexpr size_t kFewKernels = 24;
  // Even if such a kernel took no time at all, that would not make a finding.
  constexpr double kLeastPathShare = 0.02;
  std::vector<KernelSummary> kernels = analysis.kernels;
  std::erase_if(kernels,
                [](const KernelSummary& kernel) { return kernel.kind == "communication"; });
  std::ranges::stable_sort(kernels, std::greater(), &KernelSummary::critical_ns);
  std::vector<std::string> names;
  for (const KernelSummary& kernel : kernels) {
    if (kernels.size() <= kFewKernels
            ? kernel.critical_ns > 0
            : names.size() < kMostChosen &&
                  kernel.critical_ns >= kLeastPathShare * analysis.steady.length()) {
      names.push_back(kernel.name);
    }
  }
  return names;
}

std::vector<std::string> longest_kernels(const Analysis& analysis) {
  std::vector<std::string> names;
  for (const KernelSummary& kernel : analysis.kernels) {
    if (kernel.kind != "communication" && names.size() < kMostChosen) {
      names.push_back(kernel.name);
    }
  }
  return names;
}

double busy_share(const Analysis& analysis) {
  int64_t busy_ns = 0;
  for (const TimeSplit& device : analysis.steady_devices) {
    busy_ns = std::max(busy_ns, device.busy_ns());
  }
  return static_cast<double>(busy_ns) / std::max<int64_t>(1, analysis.steady.length());
}

}  // namespace warpglass
