// Follows the building of CUDA graphs, also outside capture windows, so that each launch of a graph
// can be given the ranges that its nodes were made under.
#pragma once

#include <cupti.h>

namespace warpglass {

void follow_graphs();
// Once no window will open again.
void stop_following_graphs();
void on_graph_event(CUpti_CallbackId id, const CUpti_ResourceData& data);

}  // namespace warpglass
