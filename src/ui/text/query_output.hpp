// From a query to the user's output, row by row.
#pragma once

#include <cstdio>

#include "report/store/report.hpp"

namespace warpglass {

struct QueryOutput {
  std::string format = "text";  // One of TableStream's.
  std::string time_unit;        // ns, us, ms or s, for the columns whose names end in "(ns)".
  std::string title;            // Written first. With a title, no rows give no output at all.
};

// Returns the number of rows.
int64_t write_query(const Report& report, const std::string& sql, const QueryOutput& output,
                    FILE* out);

}  // namespace warpglass
