// Which launches are timed. A launch's chance is in proportion to its kernel's usual time, so the
// cost is a fixed share of the GPU's time, and the kernels that matter get most of the samples.
// Where the host is the limit, the cost falls on the step in full, so the chance is lower.
// Each launch is drawn on its own, so no period of the program lines up with the sample.
#pragma once

#include "journal/watch_records.hpp"

namespace warpglass {

// The chance that this launch had, if it is chosen, and otherwise 0.
float draw_launch(TextId work);

void note_launch_time(const TimedLaunchRecord& launch);

void never_draw(TextId work);

}  // namespace warpglass
