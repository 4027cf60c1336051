// What `profile` prints when a report is ready.
#pragma once

#include <cstdio>

#include "report/store/report.hpp"

namespace warpglass {

// One screen: the GPU's busy and idle time, the top kernels, copies, calls and ranges, what was
// lost or left unfinished, the run's notices, the top findings, and the command to look closer.
void print_closing_summary(const Report& report, FILE* out);

}  // namespace warpglass
