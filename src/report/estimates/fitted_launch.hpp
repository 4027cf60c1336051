// The measured time chooses among guesses at what loaded data does.
#pragma once

#include "report/estimates/launch_metrics.hpp"

namespace warpglass::stepper {

struct FittedLaunch {
  SteppedLaunch stepped;
  LaunchMetrics totals;
};

// It steps the launch at most twice.
FittedLaunch fit_launch(const EstimatedLaunch& launch, const Code& code, Launch shape);

}  // namespace warpglass::stepper
