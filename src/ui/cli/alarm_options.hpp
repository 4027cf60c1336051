// The options that say which of the lookout's alarms a recording acts on.
#pragma once

#include "record/watch/step_lookout.hpp"
#include "ui/cli/options.hpp"

namespace warpglass {

struct AlarmOptions {
  const char* trigger_option;
  double hang_s = AlarmPlan().hang_s;
  Words triggers;

  void declare(Options& options, const char* trigger_help);
  AlarmPlan checked_plan() const;
};

void check_alarm_seconds(double seconds, const char* option);

}  // namespace warpglass
