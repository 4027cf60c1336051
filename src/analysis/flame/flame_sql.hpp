// The events that flame graphs are made of, as subqueries.
#pragma once

#include <string_view>

#include "base/result.hpp"

namespace warpglass {

// An OS call inside a wait for the GPU or a library's is part of that wait.
constexpr std::string_view kOutermostWaits = R"((
  WITH waits AS (
    SELECT c.* REPLACE (coalesce(c.end_ns, p.end_ns, r.duration_ns) AS end_ns)
    FROM api_calls c JOIN timed_runs r ON r.id = c.run_id JOIN processes p ON p.id = c.process_id
    WHERE (c.domain = 'os' AND c.category IS DISTINCT FROM 'memory')
       OR c.category IN ('device-wait', 'stream-wait', 'event-wait', 'wait'))
  FROM waits c ANTI JOIN waits p ON p.id = c.parent_id))";

constexpr std::string_view kShortNamedGpuOps = R"((
  SELECT o.* REPLACE (coalesce(k.short_name, o.name) AS name) FROM gpu_ops o
  LEFT JOIN (SELECT name, min(short_name) AS short_name FROM stored.kernel_functions GROUP BY name) k
    ON k.name = o.name))";

// A report has far more stacks and scopes than one graph shows. This reads those that $1 lists.
constexpr std::string_view kWantedIds = "(SELECT unnest($1::BIGINT[]))";

// One column's ids, as that parameter.
inline std::string id_list(const Table& table, size_t column) {
  std::string ids = "[NULL";
  for (const Row& row : table.rows) {
    ids += is_known(row[column]) ? "," + std::to_string(as_integer(row[column])) : "";
  }
  return ids + "]";
}

}  // namespace warpglass
