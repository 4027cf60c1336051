// The tracks that analysis adds: the critical path, and each GPU's idle gaps and projected ranges.
#pragma once

#include "analysis/timeline/results.hpp"
#include "server/timeline/layer.hpp"

namespace warpglass {

Layer load_derived_layer(const Database& report, const Analysis& analysis, bool projects_ranges);

}  // namespace warpglass
