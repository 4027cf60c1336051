// The tracks that analysis adds: the critical path, and each GPU's idle gaps and projected ranges.
#pragma once

#include "analysis/results.hpp"
#include "ui/server/timeline/layer.hpp"

namespace warpglass {

Layer load_derived_layer(const Database& report, const Analysis& analysis, bool projects_ranges);

}  // namespace warpglass
