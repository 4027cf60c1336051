// Changes to a graph's costs. Each stands for a change to the program, in its steady state, and
// they can be applied one after another.
#pragma once

#include "analysis/graph/model.hpp"

namespace warpglass {

void remove_call(const Model& model, Index call, Costs& costs);
// Removes the calls with this role, with their waits and their GPU work.
void remove_calls(const Model& model, Role role, Costs& costs);

// No call waits for the GPU.
void remove_all_waits(const Model& model, Costs& costs);

// What a pinned copy moves in a second: by this recording's own, or else by the GPU's generation,
// on a host that is `host_factor` times as fast as the usual one.
double pinned_bytes_per_second(const Timeline& timeline, double host_factor = 1);
void pin_copies(const Model& model, Costs& costs);

void batch_small_copies(const Model& model, Costs& costs);

// Uploads and downloads get streams of their own. A kernel still follows the upload before it, and
// a download the kernel before it.
void overlap_copies(const Model& model, Costs& costs);

// Each stretch of launches with no wait or other work between them becomes one graph launch.
std::vector<Index> graph_candidates(const Model& model);
void launch_as_graphs(const Model& model, Costs& costs);

// The operation becomes part of an earlier one, and needs no launch of its own.
void merge_launch(const Model& model, Index op, Costs& costs);

// The host issues the whole steady state in `host_ns`, apart from its waits for data and the GPU.
void compile_steps(const Model& model, double host_ns, Costs& costs);

// Communication takes only as long as other work already hides it.
void hide_communication(const Model& model, Costs& costs);

// Only as far as it runs in the steady state.
void speed_up_op(const Model& model, Index op, double speedup, Costs& costs);
// `speedups` has one entry for each of the timeline's functions.
void speed_up_ops(const Model& model, const std::vector<double>& speedups, Costs& costs);

}  // namespace warpglass
