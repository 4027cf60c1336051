// Whether a change in time is more than noise.
#pragma once

#include <span>

#include "analysis/compare/comparison.hpp"

namespace warpglass {

// Where each side has its own spread, from repeats: Welch's interval, or where one side is a single
// value, the interval in which a further repeat of the other would fall. `least_noise` covers what
// the values cannot show, such as how whole runs differ where they are the steps of one.
TimeChange judge_change(std::string what, std::span<const double> before,
                        std::span<const double> after, double least_noise);

// For a change whose noise is known otherwise.
TimeChange judge_change(std::string what, double before_ns, double after_ns, double noise);

// "+4.2%"
std::string format_change(double change);

}  // namespace warpglass
