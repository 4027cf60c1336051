#include "ui/cli/alarm_options.hpp"

#include "base/error.hpp"

namespace warpglass {

void AlarmOptions::declare(Options& options, const char* trigger_help) {
  options.list(trigger_option, triggers, trigger_help);
  options.suggest(trigger_option, Words(kAlarmNames.begin(), kAlarmNames.end()));
  options.value("--hang-after", hang_s, "Seconds with no launch or copy that make a hang");
}

AlarmPlan AlarmOptions::checked_plan() const {
  check_alarm_seconds(hang_s, "--hang-after");
  AlarmPlan plan{.hang_s = hang_s};
  for (const std::string& word : triggers) {
    const auto* name = std::ranges::find(kAlarmNames, word);
    if (name == kAlarmNames.end()) {
      fail<UsageError>("{} takes slow-step, drift or hang, not {}.", trigger_option, word);
    }
    plan.triggers.insert(static_cast<AlarmKind>(name - kAlarmNames.begin()));
  }
  return plan;
}

void check_alarm_seconds(double seconds, const char* option) {
  constexpr double kShortestS = 0.1;
  constexpr double kLongestS = 1e6;
  if (!(seconds >= kShortestS && seconds <= kLongestS)) {
    fail<UsageError>("{} takes {} to {} seconds.", option, kShortestS, kLongestS);
  }
}

}  // namespace warpglass
