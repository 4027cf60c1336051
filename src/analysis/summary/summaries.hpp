// What an analysis says beside its findings.
#pragma once

#include "analysis/timeline/timeline.hpp"

namespace warpglass {

constexpr double kMostly = 0.5;

// Fills in `kernels`, `kernel_kinds` and `operators`. `critical_ns` is by function.
void summarize_kernels(const Timeline& timeline, const std::vector<int64_t>& critical_ns,
                       Analysis& analysis);

// What spoils the measurement, the worst first, and then what is missing from it.
void add_caveats(const Database& report, const Timeline& timeline, Analysis& analysis);

std::string describe_limit(const Timeline& timeline, const Analysis& analysis);

}  // namespace warpglass
