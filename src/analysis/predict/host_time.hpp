// Changes to the time that threads spend between their calls.
#pragma once

#include "analysis/graph/model.hpp"

namespace warpglass {

// Takes up to `amount_ns` from `cost_ns`, and returns the rest of the amount.
float take(float& cost_ns, float amount_ns, float most_share = 1);

// Shortens the gap before a call, whether or not another thread handed over to it.
void shorten_gap(Index call, float by_ns, Costs& costs);

// Removes the steady state's time between calls that has this cause.
void remove_host_time(const Model& model, Cause cause, Costs& costs);

}  // namespace warpglass
