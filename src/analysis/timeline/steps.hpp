// Finding a program's repeating step, and its steady state.
#pragma once

#include "analysis/timeline/timeline.hpp"

namespace warpglass {

// By a range that repeats around most of the GPU work, or else by the pattern of launches. A step
// lasts until the next one begins and the GPU has finished this one's work.
std::optional<Steps> find_steps(const Timeline& timeline, const IntervalSet& window);

// The window without start-up, warm-up and shutdown. A window that the user chose loses only its
// warm-up steps.
IntervalSet find_steady_state(const Timeline& timeline, const IntervalSet& window,
                              const std::optional<Steps>& steps, bool is_chosen);

}  // namespace warpglass
