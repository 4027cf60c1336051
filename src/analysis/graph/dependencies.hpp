// The edges into and out of one event. Both are empty for an event that is not in the graph.
#pragma once

#include "analysis/graph/graph.hpp"

namespace warpglass {

std::vector<Dependency> causes_of(const Timeline& timeline, const Graph& graph, EventId event);
std::vector<Dependency> effects_of(const Timeline& timeline, const Graph& graph, EventId event);

}  // namespace warpglass
