// What a flight recording says of a hung program.
#pragma once

#include <cstdio>

#include "report/store/report.hpp"

namespace warpglass {

// Where each thread and stream stood. Nothing for another kind of report.
void print_unfinished(const Report& report, FILE* out);

}  // namespace warpglass
