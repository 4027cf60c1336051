// A flame tree as a file.
#pragma once

#include <string>

#include "analysis/flame/flame_tree.hpp"

namespace warpglass {

// One line for each stack, "outer;inner NANOSECONDS", as flamegraph.pl and speedscope read.
std::string folded_stacks(const FlameTree& tree);

// A picture that stands alone. In a browser, a click zooms into a frame.
std::string flame_svg(const FlameTree& tree);

}  // namespace warpglass
