// Takes this process through the phases of journal/phase_records.hpp.
//
// It decides on the launching thread, since a host that runs ahead of its GPU can issue a whole
// program in the time that the recorder would take to answer.
#pragma once

#include "journal/records.hpp"

namespace warpglass {

// After each launch of a kernel or a graph, outside the gate of counters/gate.hpp. `work` is its
// name, as inject/watch/work_names.hpp gives it.
void follow_launch(TextId work);

// CUPTI will show this process no more launches.
void end_phases();

}  // namespace warpglass
