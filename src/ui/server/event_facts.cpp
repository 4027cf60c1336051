#include "ui/server/event_facts.hpp"

#include "base/error.hpp"

namespace warpglass {
namespace {

// A column named "Size:byte" has the unit "byte".
std::string_view facts_sql(EventKind kind) {
  switch (kind) {
    case EventKind::kKernel:
      return R"(SELECT id, api_call_id AS _call,
          concat_ws(' × ', grid_x, grid_y, grid_z) AS Grid,
          concat_ws(' × ', block_x, block_y, block_z) AS Block,
          if(cluster_x > 0, concat_ws(' × ', cluster_x, cluster_y, cluster_z), NULL) AS Cluster,
          registers AS "Registers a thread", static_shared_bytes AS "Static shared memory:byte",
          dynamic_shared_bytes AS "Dynamic shared memory:byte",
          local_bytes_per_thread AS "Local memory a thread:byte",
          nullif(graph_node_id, 0)::VARCHAR AS "Graph node",
          if(end_ns IS NULL, 'It never finished', NULL) AS State FROM kernels)";
    case EventKind::kCopy:
    case EventKind::kMemset:
      return R"(SELECT id, api_call_id AS _call, bytes AS "Size:byte",
          bytes * 1e9 / nullif(duration_ns, 0) AS "Throughput:byte/s",
          source_memory || coalesce(' on GPU ' || source_device, '') AS "From",
          target_memory || coalesce(' on GPU ' || target_device, '') AS "To" FROM memory_ops)";
    case EventKind::kGraph:
      return "SELECT id, api_call_id AS _call FROM graph_launches";
    case EventKind::kCall:
      return R"(SELECT id, stack_id AS _stack, domain AS Domain, category AS Category,
          result::VARCHAR AS Result, bytes AS "Size:byte", correlation_id::VARCHAR AS Correlation,
          if(end_ns IS NULL, 'It never returned', NULL) AS State FROM api_calls)";
    case EventKind::kRange:
      return R"(SELECT id, domain AS Domain, style AS Style, category AS Category,
          payload AS Payload, if(end_ns IS NULL, 'It never ended', NULL) AS State FROM ranges)";
    case EventKind::kSample:
      return "SELECT DISTINCT stack_id AS id, stack_id AS _stack FROM stored.cpu_samples";
    default:
      return {};
  }
}

}  // namespace

Table event_facts(const Database& report, EventKind kind, std::optional<int64_t> id) {
  if (facts_sql(kind).empty()) {
    return {};
  }
  Table facts =
      report.query(text("FROM ({}) {}", facts_sql(kind), id ? text("WHERE id = {}", *id) : ""));
  for (Column& column : facts.columns) {
    if (const size_t colon = column.name.find(':'); colon != std::string::npos) {
      column = {column.name.substr(0, colon), column.name.substr(colon + 1)};
    }
  }
  return facts;
}

Table stack_frames(const Database& report, std::optional<int64_t> stack_id) {
  return report.query(
      text("SELECT stack_id, function, module, file, line, is_own FROM stack_frames {} "
           "ORDER BY stack_id, depth",
           stack_id ? text("WHERE stack_id = {}", *stack_id) : ""));
}

}  // namespace warpglass
