// What recording added to the program's time, as a model fitted to runs on an H100.
#pragma once

#include "analysis/timeline/model.hpp"

namespace warpglass {

// Processes of one PyTorch program differ by this much in their time to issue work, bare or traced.
constexpr float kDoubtfulShare = 0.2F;

// Takes out what was added to every call, range and operation, in the whole run.
void remove_profiler_cost(const Model& model, Costs& costs);

// Also takes out as much as the model may have missed in a framework's time to issue work. A
// finding that this makes vanish may be the profiler's own doing.
void remove_doubtful_cost(const Model& model, Costs& costs);

}  // namespace warpglass
