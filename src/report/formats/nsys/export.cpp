#include "report/formats/export.hpp"

#include "base/error.hpp"
#include "base/projections.hpp"
#include "base/words.hpp"
#include "report/formats/nsys/schema.hpp"
#include "report/formats/nsys/sqlite_file.hpp"

namespace warpglass {
namespace {

// The queries read like nsys's tables: each column has its name there.
constexpr const char* kDefinitions = R"(
  CREATE OR REPLACE TEMP MACRO global_id(pid, tid) AS
    (1::BIGINT << 48) + (pid::BIGINT << 24) + (tid::BIGINT & 16777215);

  CREATE OR REPLACE TEMP TABLE strings AS
  SELECT row_number() OVER (ORDER BY value) AS id, value FROM (
    SELECT unnest([name, short_name, mangled_name]) AS value FROM stored.kernel_functions
    UNION SELECT name FROM stored.call_names
    UNION SELECT name FROM export_threads
    UNION SELECT unnest([coalesce(function, ''), coalesce(module, '')]) FROM stored.frames
    UNION SELECT kind FROM stored.overheads
  ) WHERE value IS NOT NULL;
  CREATE OR REPLACE TEMP MACRO string_id(wanted) AS (SELECT id FROM strings WHERE value = wanted);

  CREATE OR REPLACE TEMP MACRO nsys_ops(source) AS TABLE
  SELECT o.*, o.start_ns AS "start", o.start_ns + o.duration_ns AS "end", s.device AS deviceId,
         s.context AS contextId, s.stream AS streamId, c.correlation AS correlationId,
         global_id(s.pid, 0) AS globalPid
  FROM query_table(source) o JOIN export_streams s ON s.id = o.stream_id
  LEFT JOIN export_calls c ON c.id = o.api_call_id;
  CREATE OR REPLACE TEMP MACRO node_id(node) AS
    (SELECT (graph << 32) + g.id FROM stored.graph_nodes g WHERE g.id = node);

  CREATE OR REPLACE TEMP VIEW nsys_calls AS
  SELECT *, start_ns AS "start", start_ns + duration_ns AS "end", global_id(pid, tid) AS globalTid,
         string_id(name) AS nameId, coalesce(result, 0) AS returnValue, stack_id AS callchainId
  FROM export_calls;

  CREATE OR REPLACE TEMP VIEW nsys_targets AS
  SELECT c."start", c."end", coalesce(s.device, 0) AS deviceId, coalesce(s.context, 0) AS contextId,
         coalesce(s.stream, 4294967295) AS streamId, c.correlation AS correlationId,
         global_id(c.pid, 0) AS globalPid, coalesce(t.event, 4294967295) AS eventId, c.category
  FROM nsys_calls c LEFT JOIN stored.call_targets t ON t.api_call_id = c.id
  LEFT JOIN export_streams s ON s.id = t.stream_id WHERE c.domain IN ('cuda', 'driver');

  CREATE OR REPLACE TEMP MACRO nsys_stacks(used) AS TABLE
  SELECT stack_id AS id, string_id(coalesce(function, '')) AS symbol,
         string_id(coalesce(module, '')) AS module, depth AS stackDepth, file, line
  FROM stack_frames WHERE stack_id IN (SELECT stack_id FROM nsys_calls WHERE list_contains(used, domain));

  CREATE OR REPLACE TEMP TABLE nsys_labels AS
  SELECT *, CASE WHEN domain <> '' THEN dense_rank() OVER (ORDER BY nullif(domain, '')) ELSE 0 END AS domainId,
         CASE WHEN category IS NOT NULL THEN coalesce(try_cast(category AS INTEGER),
           1000000 + dense_rank() OVER (ORDER BY category)) END AS categoryId
  FROM stored.range_labels;

  CREATE OR REPLACE TEMP VIEW nsys_annotations AS
  SELECT e.*, l.* EXCLUDE (id), t.pid, global_id(t.pid, t.tid) AS globalTid FROM (
    SELECT id, start_ns, duration_ns, thread_id, end_thread_id, label_id, payload FROM stored.ranges
    UNION ALL SELECT NULL, time_ns, NULL, thread_id, NULL, label_id, payload FROM stored.marks) e
  JOIN nsys_labels l ON l.id = e.label_id JOIN export_threads t ON t.id = e.thread_id;

  -- These files have no weights, so a sample that stands for several of the shortest is repeated.
  CREATE OR REPLACE TEMP TABLE nsys_samples AS
  SELECT row_number() OVER (ORDER BY time_ns) AS id, time_ns, cpu, global_id(t.pid, t.tid) AS globalTid, stack_id
  FROM (SELECT *, unnest(range(least(1000, greatest(1, round(
          weight_ns / (SELECT greatest(1e6, min(weight_ns)) FROM cpu_samples))))::BIGINT)) FROM cpu_samples) s
  JOIN export_threads t ON t.id = s.thread_id;

  CREATE OR REPLACE TEMP TABLE nsys_metrics AS
  SELECT device AS typeId, dense_rank() OVER (ORDER BY metric) - 1 AS metricId, metric AS metricName
  FROM (SELECT DISTINCT device, metric FROM gpu_samples);
)";

struct NsysTable {
  const char* name;
  const char* sql;
};

// $OP stands for the columns that all GPU work has.
constexpr NsysTable kTables[] = {
    {"StringIds", "SELECT id, value FROM strings"},
    {"META_DATA_EXPORT",
     "FROM (VALUES ('EXPORT_PRODUCT_NAME', 'Warpglass'), ('EXPORT_SCHEMA_VERSION', '3.16.1')) "
     "t(name, value)"},
    {"META_DATA_CAPTURE",
     "SELECT 'PROCESS_0:COMMAND' AS name, arg_min(command, id) AS value FROM timed_runs"},
    {"TARGET_INFO_SYSTEM_ENV",
     "SELECT 'Hostname' AS name, arg_min(host, id) AS value FROM timed_runs"},
    {"TARGET_INFO_SESSION_START_TIME", R"(
      SELECT min(start_unix_ns) AS utcEpochNs,
             strftime(make_timestamp(utcEpochNs // 1000), '%Y-%m-%dT%H:%M:%S') AS utcTime FROM timed_runs)"},
    {"ANALYSIS_DETAILS", R"(
      SELECT global_id(0, 0) AS globalVid, max(duration_ns) AS duration, 0 AS startTime,
             duration AS stopTime FROM timed_runs)"},
    {"TARGET_INFO_GPU", R"(
      SELECT DISTINCT ON (id) global_id(0, 0) AS vmId, id, name, uuid, l2_bytes AS l2CacheSize,
             memory_bytes AS totalMemory, memory_bytes_per_second AS memoryBandwidth,
             clock_khz * 1000 AS clockRate, sm_count AS smCount, id AS cuDevice,
             copy_engines AS asyncEngines, compute_major AS computeMajor, compute_minor AS computeMinor
      FROM devices ORDER BY id)"},
    {"TARGET_INFO_CUDA_STREAM", R"(
      SELECT stream AS streamId, pid AS processId, context AS contextId,
             coalesce(list_position($STREAM_KINDS, kind) - 1, 0) AS flag FROM export_streams)"},
    {"PROCESSES",
     "SELECT global_id(pid, 0) AS globalPid, pid, arg_max(command, id) AS name FROM "
     "export_processes GROUP BY pid"},
    {"MPI_RANKS",
     "SELECT DISTINCT global_id(pid, pid) AS globalTid, rank FROM export_processes WHERE rank IS "
     "NOT NULL"},
    {"ThreadNames", R"(
      SELECT string_id(name) AS nameId, NULL::INTEGER AS priority, global_id(pid, tid) AS globalTid
      FROM export_threads WHERE name IS NOT NULL)"},
    {"CUPTI_ACTIVITY_KIND_RUNTIME", R"(
      SELECT "start", "end", (domain = 'driver')::INTEGER AS eventClass, globalTid,
             correlation AS correlationId, nameId, returnValue, callchainId
      FROM nsys_calls WHERE domain IN ('cuda', 'driver') ORDER BY id)"},
    {"OSRT_API", R"(
      SELECT "start", "end", 27 AS eventClass, globalTid, nameId, returnValue, 0 AS nestingLevel,
             callchainId, bytes AS size, category AS callCategory
      FROM nsys_calls WHERE domain = 'os' ORDER BY id)"},
    {"CUBLAS_EVENTS", R"(
      SELECT "start", "end", globalTid, nameId, category AS callCategory FROM nsys_calls WHERE domain = 'cublas' ORDER BY id)"},
    {"CUDNN_EVENTS", R"(
      SELECT "start", "end", globalTid, nameId, category AS callCategory FROM nsys_calls WHERE domain = 'cudnn' ORDER BY id)"},
    {"WARPGLASS_CALLS", R"(
      SELECT "start", "end", globalTid, nameId, domain, category AS callCategory, bytes AS size,
             result AS returnValue, correlation AS correlationId
      FROM nsys_calls WHERE domain NOT IN ('cuda', 'driver', 'os', 'cublas', 'cudnn') ORDER BY id)"},
    {"WARPGLASS_STEPS", R"(
      SELECT s.id, start_ns AS "start", end_ns AS "end", global_id(p.pid, 0) AS globalPid, kind, sort,
             host_start_ns AS hostStart, host_end_ns AS hostEnd, s.name, found_by AS foundBy
      FROM steps s JOIN export_processes p ON p.id = s.process_id ORDER BY globalPid, s.id)"},
    {"WARPGLASS_PART", R"(
      SELECT start_ns AS "start", end_ns AS "end", host_start_ns AS hostStart, name FROM stored.parts)"},
    {"WARPGLASS_OPERATORS", R"(
      SELECT o.id, start_ns AS "start", end_ns AS "end", global_id(t.pid, t.tid) AS globalTid, o.name,
             parent_id AS parentId, module, module_class AS moduleClass, phase,
             is_recomputed AS isRecomputed, shapes, dtypes, family, math_dtype AS mathDtype, flops,
             bytes, made_from AS madeFrom, file, line
      FROM operators o JOIN export_threads t ON t.id = o.thread_id ORDER BY o.id)"},
    {"WARPGLASS_TENSOR_ALLOCATIONS", R"(
      SELECT start_ns AS "start", end_ns AS "end", global_id(p.pid, 0) AS globalPid, device AS deviceId,
             address, bytes, operator_id AS operatorId, role, phase, module, file, line
      FROM tensor_allocations a JOIN export_processes p ON p.id = a.process_id ORDER BY a.id)"},
    {"WARPGLASS_ALLOCATOR_TOTALS", R"(
      SELECT time_ns AS timestamp, global_id(p.pid, 0) AS globalPid, device AS deviceId,
             allocated_bytes AS allocatedBytes, reserved_bytes AS reservedBytes
      FROM allocator_totals a JOIN export_processes p ON p.id = a.process_id)"},
    {"WARPGLASS_ALLOCATION_FAILURES", R"(
      SELECT time_ns AS timestamp, global_id(p.pid, 0) AS globalPid, device AS deviceId, bytes,
             allocated_bytes AS allocatedBytes, reserved_bytes AS reservedBytes, module, file, line
      FROM allocation_failures a JOIN export_processes p ON p.id = a.process_id)"},
    {"CUDA_CALLCHAINS", "FROM nsys_stacks(['cuda', 'driver'])"},
    {"OSRT_CALLCHAINS", "FROM nsys_stacks(['os'])"},
    {"CUPTI_ACTIVITY_KIND_KERNEL", R"(
      SELECT $OP, string_id(f.name) AS demangledName, string_id(f.short_name) AS shortName,
             string_id(f.mangled_name) AS mangledName, 1 AS launchType, registers AS registersPerThread,
             grid_x AS gridX, grid_y AS gridY, grid_z AS gridZ,
             block_x AS blockX, block_y AS blockY, block_z AS blockZ,
             cluster_x AS clusterX, cluster_y AS clusterY, cluster_z AS clusterZ,
             static_shared_bytes AS staticSharedMemory, dynamic_shared_bytes AS dynamicSharedMemory,
             local_bytes_per_thread AS localMemoryPerThread, k.id AS gridId,
             node_id(graph_node_id) AS graphNodeId, node_id(graph_node_id) >> 32 AS graphId,
             operator_id AS operatorId
      FROM nsys_ops('stored.kernels') k JOIN stored.launch_configs c ON c.id = k.config_id
      JOIN stored.kernel_functions f ON f.id = c.function_id ORDER BY k.id)"},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", R"(
      SELECT $OP, bytes, coalesce(list_position($COPY_KINDS, kind) - 1, 0) AS copyKind,
             list_position($MEMORY_KINDS, source_memory) - 1 AS srcKind,
             list_position($MEMORY_KINDS, target_memory) - 1 AS dstKind,
             source_device AS srcDeviceId, target_device AS dstDeviceId,
             node_id(graph_node_id) AS graphNodeId, operator_id AS operatorId
      FROM nsys_ops('stored.memory_ops') WHERE kind <> 'memset' ORDER BY id)"},
    {"CUPTI_ACTIVITY_KIND_MEMSET", R"(
      SELECT $OP, NULL::INTEGER AS value, bytes, node_id(graph_node_id) AS graphNodeId,
             list_position($MEMORY_KINDS, target_memory) - 1 AS memKind, operator_id AS operatorId
      FROM nsys_ops('stored.memory_ops') WHERE kind = 'memset' ORDER BY id)"},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
     "SELECT $OP, graph AS graphId FROM nsys_ops('stored.graph_launches')"},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", R"(
      SELECT * EXCLUDE (category),
             list_position(['event-wait', 'stream-order', 'stream-wait', 'device-wait'], category) AS syncType
      FROM nsys_targets WHERE syncType > 0)"},
    {"CUPTI_ACTIVITY_KIND_CUDA_EVENT", R"(
      SELECT * EXCLUDE ("start", "end", category) FROM nsys_targets
      WHERE category = 'event-record' AND eventId <> 4294967295)"},
    {"CUDA_GPU_MEMORY_USAGE_EVENTS", R"(
      SELECT time_ns AS "start", global_id(p.pid, 0) AS globalPid, device AS deviceId,
             coalesce(address, 0) AS address, abs(a.bytes) AS bytes,
             list_position($MEMORY_KINDS, memory) - 1 AS memKind,
             (a.bytes < 0)::INTEGER AS memoryOperationType, c.correlation AS correlationId
      FROM stored.allocations a JOIN export_processes p ON p.id = a.process_id
      LEFT JOIN export_calls c ON c.id = a.api_call_id)"},
    {"NVTX_EVENTS", R"(
      (SELECT start_ns AS "start", start_ns + duration_ns AS "end",
              CASE style WHEN 'PushPop' THEN 59 WHEN 'StartEnd' THEN 60 ELSE 34 END AS eventType,
              CASE style WHEN 'StartEnd' THEN a.id END AS rangeId, categoryId AS category, color,
              name AS text, globalTid,
              (SELECT global_id(t.pid, t.tid) FROM export_threads t WHERE t.id = end_thread_id) AS endGlobalTid,
              NULL::BIGINT AS textId, domainId,
              CASE WHEN try_cast(payload AS BIGINT)::VARCHAR = payload THEN payload::BIGINT END AS int64Value,
              CASE WHEN int64Value IS NULL THEN try_cast(payload AS DOUBLE) END AS doubleValue,
              CASE WHEN int64Value IS NULL THEN payload END AS jsonText
       FROM nsys_annotations a ORDER BY a.id)
      UNION ALL BY NAME
      SELECT 0 AS "start", 75 AS eventType, domain AS text, min(globalTid) AS globalTid, domainId
      FROM nsys_annotations WHERE domainId > 0 GROUP BY pid, domain, domainId
      UNION ALL BY NAME
      SELECT 0 AS "start", 33 AS eventType, a.category AS text, min(globalTid) AS globalTid, domainId,
             categoryId AS category
      FROM nsys_annotations a WHERE categoryId >= 1000000 GROUP BY pid, a.category, domainId, categoryId)"},
    {"COMPOSITE_EVENTS",
     R"(SELECT id, time_ns AS "start", cpu, 1 AS threadState, globalTid, 1 AS cpuCycles FROM nsys_samples)"},
    {"SAMPLING_CALLCHAINS", R"(
      SELECT s.id, string_id(coalesce(function, '')) AS symbol,
             string_id(coalesce(module, '')) AS module, depth AS stackDepth, file, line
      FROM nsys_samples s JOIN stack_frames USING (stack_id))"},
    {"SCHED_EVENTS", R"(
      SELECT start_ns AS "start", cpu, (state = 'running')::INTEGER AS isSchedIn,
             global_id(t.pid, t.tid) AS globalTid, CASE state WHEN 'waiting' THEN 2 ELSE 1 END AS threadState
      FROM stored.thread_states s JOIN export_threads t ON t.id = s.thread_id)"},
    {"PROFILER_OVERHEAD", R"(
      SELECT start_ns AS "start", start_ns + duration_ns AS "end", global_id(t.pid, t.tid) AS globalTid,
             string_id(kind) AS nameId
      FROM stored.overheads o JOIN export_threads t ON t.id = o.thread_id)"},
    {"TARGET_INFO_GPU_METRICS", "FROM nsys_metrics"},
    {"GPU_METRICS", R"(
      SELECT time_ns AS timestamp, typeId, metricId, value
      FROM gpu_samples JOIN nsys_metrics ON typeId = device AND metricName = metric
      WHERE run_id IN (SELECT id FROM timed_runs))"},
    {"ENUM_CUDA_MEMCPY_OPER",
     "SELECT unnest(range(len($COPY_KINDS))) AS id, unnest($COPY_KINDS) AS label"},
    {"ENUM_CUDA_MEM_KIND",
     "SELECT unnest(range(len($MEMORY_KINDS))) AS id, unnest($MEMORY_KINDS) AS label"},
    {"ENUM_CUPTI_SYNC_TYPE",
     "SELECT unnest(range(5)) AS id, unnest(['Unknown', 'Event sync', 'Stream wait sync', 'Stream "
     "sync', 'Context sync']) AS label"},
};

std::string list_sql(const auto& entries, const auto& name_of) {
  const Words quoted = vector_of(
      entries, [&](const auto& entry) { return sql_string(std::invoke(name_of, entry)); });
  return "[" + join(quoted, ", ") + "]";
}

std::string expand(std::string sql) {
  const std::pair<std::string_view, std::string> kMeanings[] = {
      {"$OP", R"("start", "end", deviceId, contextId, streamId, correlationId, globalPid)"},
      {"$COPY_KINDS", list_sql(kCopyKinds, &CopyKind::name)},
      {"$MEMORY_KINDS", list_sql(kMemoryKinds, std::identity())},
      {"$STREAM_KINDS", list_sql(nsys::kStreamKinds, std::identity())}};
  for (const auto& [word, meaning] : kMeanings) {
    for (size_t at = 0; (at = sql.find(word, at)) != std::string::npos;) {
      sql.replace(at, word.size(), meaning);
    }
  }
  return sql;
}

// Scripts join strings by id, which needs the key to be fast.
std::string create_table_sql(const Report& report, const std::string& table,
                             const std::string& sql) {
  std::vector<std::string> columns;
  const Table described = report.query("DESCRIBE " + sql);
  for (const Row& column : described.rows) {
    const std::string type = as_text(column[1]);
    columns.push_back(text("{} {}{}", sql_name(as_text(column[0])),
                           type == "VARCHAR"  ? "TEXT"
                           : type == "DOUBLE" ? "REAL"
                                              : "INTEGER",
                           table == "StringIds" && columns.empty() ? " PRIMARY KEY" : ""));
  }
  return text("CREATE TABLE {} ({})", table, join(columns, ", "));
}

}  // namespace

void export_nsys_sqlite(const Report& report, const Path& output) {
  define_export_views(report);
  report.execute(kDefinitions);
  const SqliteFile file(output, output.filename(), SqliteFile::Mode::kCreate);
  file.execute("PRAGMA journal_mode = OFF; BEGIN");
  for (const NsysTable& table : kTables) {
    const std::string sql = text("FROM ({})", expand(table.sql));
    file.execute(create_table_sql(report, table.name, sql));
    file.append(table.name, report, sql);
  }
  file.execute("COMMIT");
}

}  // namespace warpglass
