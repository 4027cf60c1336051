// The SQL aggregate spread_of(value, n), over `n` samples of each integer `value`. It gives a
// struct of count, total, min, max, med and stddev, all exact.
//
// DuckDB's own median holds every sample in memory, and grouping by value in SQL is five times
// slower. This keeps one count for each distinct value.
#pragma once

#include "report/store/database.hpp"

namespace warpglass {

// Once for each database.
void define_spread(const Database& database);

}  // namespace warpglass
