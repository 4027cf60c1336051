#include "analysis/kernel/rules.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/kernel/explanations.hpp"
#include "analysis/kernel/hot_spots.hpp"
#include "analysis/kernel/memory_hierarchy.hpp"
#include "analysis/kernel/rules/rule_input.hpp"
#include "analysis/predict/gain_range.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "base/words.hpp"
#include "report/kernels/guesses.hpp"

namespace warpglass {
namespace {

// A smaller gain is within the error of the estimates.
constexpr double kLeastSpeedup = 1.1;
constexpr double kLeastSavingNs = 2000;
// Measured alone, even an empty kernel takes about this long.
constexpr double kShortestKernelNs = 3000;
// From here on, tuning gains too little and only less work helps.
constexpr double kAtTheLimit = 0.8;

enum class FixSort : uint8_t {
  kEdit,
  kInexact,  // It changes numerical results, and so never silences another.
  kRewrite,  // It needs the kernel's source, and its gain needs the floor.
};
using enum FixSort;

struct ListedRule {
  const char* name;
  Rule check;
  // Later rules whose signs this fault also produces, and which it therefore silences.
  const char* explains;
  FixSort sort = kEdit;
};

constexpr ListedRule kRules[] = {
    {"small-tiles", small_tiles,
     "poor-locality repeated-passes narrow-access integer-bound low-occupancy tail-wave", kRewrite},
    {"odd-size", odd_size, "uncoalesced-access misaligned-access narrow-access local-memory",
     kRewrite},
    {"thread-per-row", thread_per_row,
     "uncoalesced-access misaligned-access narrow-access poor-locality repeated-passes small-grid "
     "tail-wave low-occupancy",
     kRewrite},
    {"bank-conflicts", bank_conflicts, "barrier-imbalance low-occupancy poor-locality"},
    {"atomic-contention", atomic_contention,
     "uncoalesced-access dependent-loads low-occupancy tiny-blocks"},
    {"local-memory", local_memory, "poor-locality narrow-access"},
    {"dependent-loads", dependent_loads, "uncoalesced-access narrow-access"},
    {"uncoalesced-access", uncoalesced_access, "poor-locality narrow-access"},
    {"misaligned-access", misaligned_access, ""},
    {"divergence", divergence, "integer-bound"},
    {"repeated-passes", repeated_passes, "poor-locality", kRewrite},
    {"integer-bound", integer_bound, ""},
    {"small-grid", small_grid, ""},
    {"tail-wave", tail_wave, ""},
    {"low-occupancy", low_occupancy, "tiny-blocks"},
    {"narrow-access", narrow_access, "tiny-blocks"},
    {"tiny-blocks", tiny_blocks, "", kRewrite},
    {"barrier-imbalance", barrier_imbalance, ""},
    {"poor-locality", poor_locality, ""},
    {"tensor-cores-unused", tensor_cores_unused, "", kInexact},
    {"fp64-bound", fp64_bound, "", kInexact},
    {"exact-math", exact_math, "", kInexact},
    {"special-function-bound", special_function_bound, "", kInexact},
};

std::string advice_of(const ListedRule& rule, const RuleResult& result, Maker maker) {
  const std::string own = !result.gpu_advice.empty() ? std::string(result.gpu_advice)
                          : maker == Maker::kCuda    ? result.advice
                          : maker == Maker::kTriton  ? result.triton_advice
                                                     : "";
  const std::string usual =
      maker == Maker::kCuda ? explain_kernel_term(rule.name)->advice : advice_for(maker, rule.name);
  return (own.empty() ? usual : own) + (rule.sort == kInexact ? kChangesResults : "");
}

// The speed-up that a rule expects, held to the floor and given a range.
KernelFinding gain_of(const ListedRule& rule, const RuleResult& result,
                      const KernelRuleInput& input) {
  // Only ratios matter, so any long time stands in for one that is unknown.
  constexpr double kLongKernelNs = 1e15;
  const double took_ns = input.kernel.duration_ns.value_or(kLongKernelNs);
  const double floor_ns =
      input.floor && rule.sort != kInexact ? result.floor_left * input.floor->ns : 0;
  const double held_ns =
      floor_ns > 0 && input.floor->is_sure
          ? kKernelStartNs + result.floor_left * input.floor->usual_ns / kStreamEfficiency
          : 0;
  const double likely_ns = std::max({took_ns / result.speedup, kShortestKernelNs, held_ns});
  // A floor that is not sure holds the range, unless the rule itself expects less traffic.
  const double least_ns = std::max(kShortestKernelNs, likely_ns >= floor_ns ? floor_ns : 0);
  const Estimate after =
      range_within({least_ns, likely_ns, took_ns}, {doubt_of_counters(took_ns / likely_ns)});
  return {.speedup = took_ns / likely_ns,
          .speedup_low = took_ns / after.worst_ns,
          .speedup_high = took_ns / after.best_ns,
          .changes_results = rule.sort == kInexact,
          .changes_work = rule.sort == kInexact || result.floor_left < 1,
          .is_rewrite = rule.sort == kRewrite,
          .is_in_code = result.culprit != nullptr};
}

struct Fault {
  const ListedRule& rule;
  RuleResult result;
};

// A fault takes the same share of the gap that no rule explains as it has of the whole gap, both
// counted in factors. So one that explains nearly all brings the kernel near its floor.
void share_unexplained_gap(std::span<Fault> faults, const KernelRuleInput& input) {
  const auto exact_speedup = [](const Fault& fault) {
    return fault.rule.sort == kInexact ? 1 : fault.result.speedup;
  };
  const auto top = std::ranges::max_element(faults, {}, exact_speedup);
  if (!input.floor || top == faults.end()) {
    return;
  }
  double most = std::min(top->result.most_speedup, speedup_near_floor(input, kStreamEfficiency));
  for (const Fault& other : faults) {
    most /= &other == &*top ? 1 : exact_speedup(other);
  }
  if (double& speedup = top->result.speedup; most > speedup) {
    speedup *= std::pow(most / speedup, std::log(speedup) / std::log(most));
  }
}

Finding finding_of(const ListedRule& rule, RuleResult result, const KernelRuleInput& input) {
  const MeasuredKernel& kernel = input.kernel;
  Finding finding{
      .rule = rule.name,
      .subject = kernel.name,
      .title = text("{} in {}", explain_kernel_term(rule.name)->title, display_name(kernel)),
      .detail = result.detail + ".",
      .advice = advice_of(rule, result, input.maker),
      .evidence = std::move(result.evidence)};
  finding.evidence.push_back({"kernel_speedup", result.speedup, "x"});
  if (input.is_estimated()) {
    finding.detail = text("{} (estimated{}).", result.detail,
                          has_guesses(kernel) ? ", with a guess at loaded data" : "");
    finding.evidence.push_back({"source", "estimate", ""});
  }
  if (kernel.duration_ns) {
    finding.saving_ns = std::llround(*kernel.duration_ns * (1 - 1 / result.speedup));
  }
  if (result.culprit != nullptr) {
    finding.location = result.culprit->own_location();
  } else if (!input.source.instructions.empty()) {
    // The launch is at fault, and the first instruction is where the kernel is defined.
    finding.location = input.source.instructions.front().own_location();
  }
  return finding;
}

bool is_short(const KernelRuleInput& input) {
  return input.kernel.duration_ns.value_or(INFINITY) < 2 * kShortestKernelNs;
}

bool is_far_from_floor(const KernelRuleInput& input) {
  return input.floor && *input.kernel.duration_ns > kNearFloor * input.floor->ns + kKernelStartNs;
}

std::string time_spent(const KernelRuleInput& input) {
  constexpr size_t kLinesNamed = 2;
  constexpr double kWorthNaming = 0.1;
  const auto stall = std::ranges::find_if(
      input.stalls, [](const StallShare& each) { return each.reason != "selected"; });
  if (stall == input.stalls.end()) {
    return "";
  }
  const KernelSource& source = input.source;
  Words lines;
  for (const size_t index : source.hottest) {
    const SourceLine& line = source.lines[index];
    if (lines.size() < kLinesNamed &&
        line.counters.samples >= kWorthNaming * source.total.samples) {
      lines.push_back(text("{} ({})", short_location(line.location),
                           format_share(line.counters.samples, source.total.samples)));
    }
  }
  return text("Its main stall is {} ({:.0f}%{}){}.", stall->reason, 100 * stall->share,
              source.has_estimated_samples ? ", estimated" : "",
              lines.empty() ? "" : ", and its time goes to " + join(lines, " and "));
}

std::string limit_of(const KernelRuleInput& input) {
  const Verdict& verdict = input.verdict;
  if (verdict.bound == "unknown") {
    const double bytes = dram_bytes(input.kernel).value_or(0);
    const double ns = input.kernel.duration_ns.value_or(0);
    return bytes > 0 && ns > 0 && !input.kernel.is_estimated()
               ? text("It moves {} through DRAM, at {}/s.", format_bytes(bytes),
                      format_bytes(1e9 * bytes / ns))
               : "";
  }
  if (is_short(input)) {
    return "It is so short that starting it takes most of its time. What is left: fuse it with "
           "its neighbours.";
  }
  const char* about = input.kernel.is_estimated() ? "an estimated " : "";
  if (input.busiest() >= kAtTheLimit) {
    return text("At the limit of {}, with {}{:.0f}% of peak. What is left: {}.",
                verdict.limiter == "shared" ? "shared memory" : verdict.limiter, about,
                100 * input.busiest(),
                input.sm_busy() > input.memory_busy() ? "do less work, or use a cheaper type"
                                                      : "move fewer bytes");
  }
  return input.source.instructions.empty()
             ? "These metrics show no fault. --set full also checks access patterns and stalls."
             : text("The busiest unit is {}, at {}{:.0f}% of peak.", verdict.limiter, about,
                    100 * input.busiest());
}

// A kernel is called healthy only near its floor.
std::string outlook_of(const KernelRuleInput& input, const std::string& time_spent) {
  Words sentences = {limit_of(input)};
  if (is_short(input) && input.verdict.bound != "unknown") {
    return sentences[0];
  }
  if (is_far_from_floor(input)) {
    sentences.push_back(text("It takes {:.1f} times its floor of {}, and no rule knows a fix.",
                             *input.kernel.duration_ns / input.floor->ns,
                             format_duration(input.floor->ns)));
    sentences.push_back(time_spent);
  } else if (input.floor) {
    sentences.push_back(text("It is near its floor of {}.", format_duration(input.floor->ns)));
  } else if (!input.source.instructions.empty()) {
    sentences.emplace_back("Its floor is unknown.");
    sentences.push_back(time_spent);
  }
  if (input.floor && has_guesses(input.kernel)) {
    sentences.emplace_back("That floor rests on a guess at loaded data.");
  }
  std::erase(sentences, "");
  return join(sentences, " ");
}

std::vector<std::string> warnings_of(const MeasuredKernel& kernel, const KernelSource& source) {
  std::vector<std::string> warnings;
  if (source.is_debug_build) {
    warnings.emplace_back(
        "It was built with -G, which turns optimization off. Build with -lineinfo instead.");
  }
  std::map<std::string, int> caveats;
  for (const auto& [name, metric] : kernel.metrics) {
    // Estimates beside counters are a bonus, and what depends on data is said where it is shown.
    const bool is_told =
        metric.is_estimated && (!metric.caveat.starts_with(kNotSteppedCaveat) || kernel.passes > 0);
    caveats[is_told ? "" : metric.caveat] += 1;
  }
  caveats.erase("");
  for (const auto& [caveat, count] : caveats) {
    warnings.push_back(text("{}: {}.", format_counted(count, "metric"), caveat));
  }
  return warnings;
}

KernelDiagnosis diagnosis_of(const MeasuredKernel& kernel, const KernelSource& source) {
  KernelDiagnosis diagnosis{.verdict = judge_kernel(kernel),
                            .floor = launch_floor(kernel),
                            .warnings = warnings_of(kernel, source)};
  const KernelRuleInput input{kernel,
                              source,
                              diagnosis.verdict,
                              stall_shares(kernel),
                              diagnosis.floor,
                              maker_of(kernel, source)};
  diagnosis.time_spent = time_spent(input);
  const bool can_rewrite = input.floor && !is_generated(kernel.name);
  std::set<std::string> explained;
  std::vector<Fault> faults;
  for (const ListedRule& rule : kRules) {
    if (explained.contains(rule.name) || (rule.sort == kRewrite && !can_rewrite)) {
      continue;
    }
    std::optional<RuleResult> result = rule.check(input);
    if (!result) {
      continue;
    }
    result->speedup = gain_of(rule, *result, input).speedup;
    const double saving_ns = kernel.duration_ns.value_or(INFINITY) * (1 - 1 / result->speedup);
    if (result->speedup >= kLeastSpeedup && saving_ns >= kLeastSavingNs) {
      std::ranges::copy(split(text("{} {}", rule.explains, result->explains), ' '),
                        std::inserter(explained, explained.end()));
      faults.push_back({rule, std::move(*result)});
    }
  }
  share_unexplained_gap(faults, input);
  for (auto& [rule, result] : faults) {
    KernelFinding& found = diagnosis.findings.emplace_back(gain_of(rule, result, input));
    result.speedup = found.speedup;
    found.finding = finding_of(rule, std::move(result), input);
  }
  std::ranges::stable_sort(diagnosis.findings, std::greater(), &KernelFinding::speedup);
  if (diagnosis.findings.empty()) {
    diagnosis.outlook = outlook_of(input, diagnosis.time_spent);
  }
  return diagnosis;
}

}  // namespace

KernelDiagnosis diagnose_kernel(const MeasuredKernel& kernel, const KernelSource& source) {
  return has_guesses(kernel) ? diagnosis_of(with_guesses(kernel), with_guesses(source))
                             : diagnosis_of(kernel, source);
}

}  // namespace warpglass
