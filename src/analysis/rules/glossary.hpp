// What the timeline's rules, idle causes and other terms mean, and through the kernel folder's
// explanations also every kernel rule, stall reason and metric.
#pragma once

#include <vector>

#include "analysis/kernel/explanations.hpp"

namespace warpglass {

using Explanation = KernelExplanation;

// The timeline's terms, whose kinds are rule, cause and term, and then the kernels'.
std::vector<Explanation> all_explanations();

// Case, spaces, hyphens and underscores do not matter.
std::optional<Explanation> explain_term(std::string_view term);

}  // namespace warpglass
