// Takes this process through the phases of journal/phase_records.hpp.
//
// It decides on the launching thread, since a host that runs ahead of its GPU can issue a whole
// program in the time that the recorder would take to answer.
#pragma once

#include <cstdint>

namespace warpglass {

// After each launch of a kernel or a graph, outside the gate of counters/gate.hpp. `kernel` is any
// number that is the same for all its launches.
void follow_launch(uint64_t kernel);

// This process will see no more launches.
void end_phases();

}  // namespace warpglass
