// The timeline's curves.
#pragma once

#include "ui/server/timeline/layer.hpp"

namespace warpglass {

// How many threads of each process are running. The threads' tracks must be there.
void add_process_cpu_use(Layer& layer);

// Each GPU's sampled metrics and allocated memory. All but the first few go into a folded group.
void add_gpu_curves(const Database& report, Layer& layer);

}  // namespace warpglass
