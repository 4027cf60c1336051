#include "analysis/rules/kernel_choice.hpp"

#include <algorithm>

#include "analysis/summary/summaries.hpp"
#include "base/error.hpp"
#include "base/units.hpp"
#include "base/words.hpp"
#include "nvidia/counter_refusals.hpp"
#include "report/store/schema.hpp"

namespace warpglass {
namespace {

// The collector has then said why, and no other command would get them.
bool were_counters_refused(const Analysis& analysis) {
  return std::ranges::any_of(analysis.caveats, [](const std::string& caveat) {
    return caveat.find(kNoPermission.reason) != std::string::npos ||
           caveat.find(kSharedGpu.reason) != std::string::npos;
  });
}

}  // namespace

// Even if such a kernel took no time at all, that would not make a finding.
constexpr double kLeastPathShare = 0.02;

double busy_share(const Analysis& analysis) {
  int64_t busy_ns = 0;
  for (const TimeSplit& device : analysis.steady_devices) {
    busy_ns = std::max(busy_ns, device.busy_ns());
  }
  return static_cast<double>(busy_ns) / std::max<int64_t>(1, analysis.steady.length());
}

void note_missing_counters(const Timeline& timeline, Analysis& analysis) {
  if (!timeline.properties.contains(kPhasesProperty)) {
    return;
  }
  std::vector<std::string> names;
  for (const KernelSummary& kernel : analysis.kernels) {
    if (kernel.kind != "communication" && kernel.settled_ns < kMostly * kernel.total_ns &&
        kernel.critical_ns >= kLeastPathShare * analysis.steady.length() &&
        std::ranges::count(names, kernel.short_name) == 0) {
      names.push_back(kernel.short_name);
    }
  }
  if (names.empty()) {
    return;
  }
  const auto obstacle = timeline.properties.find(kNoCountersProperty);
  if (const double busy = busy_share(analysis); busy < kMostly) {
    // This names no cause, since the collector also tries on a GPU that is less busy than this.
    analysis.caveats.push_back(
        text("Kernel counters are missing, but the GPU is busy only {} of the time, so faster "
             "kernels would gain little.",
             format_share(busy, 1)));
  } else if (obstacle != timeline.properties.end()) {
    analysis.caveats.push_back("Kernel counters were skipped: " + obstacle->second + " " +
                               kWithoutCounters);
  } else if (!were_counters_refused(analysis)) {
    analysis.caveats.push_back(text(
        "{} did not get all counters, which takes some 20 repeats after the timeline. This command "
        "runs the program again and replays a launch of {}, so not if a kernel prints or waits for "
        "the host:",
        names.size() == 1 ? names[0] : format_counted(std::ssize(names), "kernel"),
        names.size() == 1 ? "it" : "each"));
    const std::array filter = {names.size() == 1 ? names[0]
                                                 : text("regex:^({})$", join(names, "|"))};
    analysis.measuring_command = text("warpglass kernels --set full --replay-mode kernel -k {} {}",
                                      shell_command(filter), analysis.command);
  }
}

}  // namespace warpglass
