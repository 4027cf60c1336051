// What recording added to the program's time, as a model fitted to runs on an H100.
#pragma once

#include "analysis/timeline/model.hpp"

namespace warpglass {

// Takes out what was added to every call, range and operation, in the whole run.
void remove_profiler_cost(const Model& model, Costs& costs);

// The share of a framework's time to issue work that the model may have missed. A finding that
// vanishes without it may be the profiler's own doing.
float doubtful_share(const Timeline& timeline);
void remove_doubtful_cost(const Model& model, Costs& costs);

}  // namespace warpglass
