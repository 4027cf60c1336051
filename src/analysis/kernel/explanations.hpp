// What each stall reason, kernel rule, hardware unit and common metric means. The text is in
// explanations/*.toml.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace warpglass {

struct KernelExplanation {
  std::string term;  // "long_scoreboard", "bank-conflicts", "l1tex", "occupancy"
  std::string kind;  // stall, rule, unit or metric.
  std::string title;
  std::string meaning;
  std::string advice;  // What to check or change. May be empty.
  std::string group;  // Of a stall: fetch, memory, execution dependency, busy pipe, barrier, other.
};

std::span<const KernelExplanation> kernel_explanations();

// By term or title, or null. Case, spaces, hyphens and underscores do not matter.
const KernelExplanation* find_explanation(std::span<const KernelExplanation> entries,
                                          std::string_view term);

// Beyond the list above, this explains any CUPTI or nvprof metric name, with the vendor's
// description where CUPTI is at hand.
std::optional<KernelExplanation> explain_kernel_term(std::string_view term);

}  // namespace warpglass
