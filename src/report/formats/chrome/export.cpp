// Each kind of event is one query. Its first columns are the fields ph, cat, name, pid, tid, ts,
// dur and id, and each further column that is not null becomes the argument of its name.
#include "report/formats/export.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include "base/error.hpp"
#include "report/formats/chrome/excerpt.hpp"
#include "report/formats/chrome/excerpt_reader.hpp"
#include "report/formats/chrome/pytorch_names.hpp"

namespace warpglass {
namespace {

// Small enough to attach to a message, and Perfetto opens it at once.
constexpr int64_t kExcerptBytes = 8'000'000;
// Gzip packs a trace at least this well, so that file holds as much more.
constexpr int64_t kGzipRatio = 10;

// A GPU's work is drawn as a process of its own for each process that used it, numbered above all
// real and exported pids.
constexpr const char* kGpuViews = R"(
  CREATE OR REPLACE TEMP TABLE chrome_streams AS
  SELECT *, (1 << 24) + dense_rank() OVER (ORDER BY pid, device) AS track FROM export_streams;

  CREATE OR REPLACE TEMP MACRO chrome_length(from_ns, length_ns, until_ns) AS coalesce(length_ns,
    greatest(0, coalesce(until_ns, (SELECT max(r.duration_ns) FROM timed_runs r)) - from_ns));
  CREATE OR REPLACE TEMP MACRO chrome_unfinished(duration_ns) AS
    CASE WHEN duration_ns IS NULL THEN 1 END;
  CREATE OR REPLACE TEMP MACRO chrome_ops(source) AS TABLE
  SELECT o.*, s.track, s.pid, s.device, s.context, s.stream, c.correlation
  FROM query_table(source) o JOIN chrome_streams s ON s.id = o.stream_id
  LEFT JOIN export_calls c ON c.id = o.api_call_id
  WHERE keeps_gpu_work(o.start_ns, o.duration_ns, c.start_ns);
)";

constexpr std::string_view kGpuFields =
    "track, stream AS tid, start_ns, chrome_length(start_ns, duration_ns, NULL), NULL, "
    "chrome_unfinished(duration_ns) AS unfinished, pid AS process, device, context, stream, "
    "correlation";

constexpr const char* kNames = R"(
  SELECT 'M', NULL, 'process_name', pid, 0, NULL, NULL, NULL,
         coalesce('rank ' || rank || ': ', '') || command AS name FROM export_processes
  UNION ALL SELECT 'M', NULL, 'thread_name', pid, tid, NULL, NULL, NULL, name
  FROM export_threads WHERE name IS NOT NULL
  UNION ALL SELECT DISTINCT 'M', NULL, 'process_name', track, 0, NULL, NULL, NULL,
         'GPU ' || device || ' (process ' || pid || ')' FROM chrome_streams
  UNION ALL SELECT 'M', NULL, 'thread_name', track, stream, NULL, NULL, NULL,
         coalesce(name, 'stream ' || stream) FROM chrome_streams
  UNION ALL SELECT 'M', NULL, 'process_name', 1 << 24, 0, NULL, NULL, NULL, 'GPU counters'
  WHERE EXISTS (FROM gpu_samples) OR EXISTS (FROM stored.allocations))";

// Outer ranges come first, which is how readers nest those that start together.
constexpr const char* kRanges = R"(
  SELECT CASE l.style WHEN 'PushPop' THEN 'X' ELSE 'b' END, 'user_annotation', l.name, t.pid, t.tid,
         r.start_ns,
         CASE l.style WHEN 'PushPop' THEN chrome_length(r.start_ns, r.duration_ns, process_end_ns) END,
         CASE WHEN l.style <> 'PushPop' THEN r.id END, chrome_unfinished(r.duration_ns) AS unfinished,
         nullif(l.domain, '') AS domain, l.category, l.color, r.payload
  FROM stored.ranges r JOIN stored.range_labels l ON l.id = r.label_id
  JOIN export_threads t ON t.id = r.thread_id
  WHERE keeps_host_event(r.start_ns, r.duration_ns) ORDER BY r.id)";

constexpr const char* kRangeEnds = R"(
  SELECT 'e', 'user_annotation', l.name, t.pid, t.tid, r.start_ns + r.duration_ns, NULL, r.id
  FROM stored.ranges r JOIN stored.range_labels l ON l.id = r.label_id
  JOIN export_threads t ON t.id = coalesce(r.end_thread_id, r.thread_id)
  WHERE l.style <> 'PushPop' AND r.duration_ns IS NOT NULL
    AND keeps_host_event(r.start_ns, r.duration_ns))";

constexpr const char* kMarks = R"(
  SELECT 'i', 'user_annotation', l.name, t.pid, t.tid, m.time_ns, NULL, NULL,
         nullif(l.domain, '') AS domain, l.category, l.color, m.payload
  FROM stored.marks m JOIN stored.range_labels l ON l.id = m.label_id
  JOIN export_threads t ON t.id = m.thread_id WHERE keeps_mark(m.time_ns))";

constexpr std::string_view kWholeSteps = R"(
  SELECT 'M', NULL, '{}', p.pid, 0, NULL, NULL, NULL, s.* EXCLUDE (process_id)
  FROM chrome_steps s JOIN export_processes p ON p.id = s.process_id ORDER BY s.process_id, s.number)";

// Whoever is handed the file did not see the notice.
constexpr std::string_view kExcerptMark = R"(
  SELECT 'i', 'user_annotation', {}, pid, tid, 0, NULL, NULL FROM export_threads ORDER BY id LIMIT 1)";

constexpr const char* kCalls = R"(
  SELECT 'X', CASE c.domain WHEN 'cuda' THEN 'cuda_runtime' WHEN 'driver' THEN 'cuda_driver'
                            ELSE 'call' END AS cat,
         c.name, c.pid, c.tid, c.start_ns, chrome_length(c.start_ns, c.duration_ns, process_end_ns), NULL,
         chrome_unfinished(c.duration_ns) AS unfinished, c.correlation, c.result, c.bytes,
         CASE cat WHEN 'call' THEN c.domain END AS domain,
         CASE cat WHEN 'call' THEN c.category END AS category,
         s.device, s.context, s.stream AS "target stream", t.event AS "target event"
  FROM export_calls c
  LEFT JOIN (SELECT DISTINCT ON (api_call_id) * FROM stored.call_targets) t ON t.api_call_id = c.id
  LEFT JOIN export_streams s ON s.id = t.stream_id
  WHERE keeps_host_event(c.start_ns, c.duration_ns) ORDER BY c.id)";

constexpr std::string_view kKernels = R"(
  SELECT 'X', 'kernel', f.name, {},
         [c.grid_x, c.grid_y, c.grid_z] AS grid, [c.block_x, c.block_y, c.block_z] AS block,
         CASE WHEN c.cluster_x > 0 THEN [c.cluster_x, c.cluster_y, c.cluster_z] END AS cluster,
         c.registers AS "registers per thread",
         c.static_shared_bytes + c.dynamic_shared_bytes AS "shared memory",
         nullif(c.dynamic_shared_bytes, 0) AS "dynamic shared memory",
         nullif(c.local_bytes_per_thread, 0) AS "local memory per thread",
         kept_mangled_name(nullif(f.mangled_name, f.name)) AS "mangled name",
         (g.graph << 32) + g.id AS "graph node id", x.operation AS "Collective name",
         x.bytes AS "In msg nelems", CASE WHEN x.bytes > 0 THEN 'Byte' END AS dtype,
         x.communicator AS "Process Group Name", x.communicator_size AS "Group size"
  FROM chrome_ops('stored.kernels') k JOIN stored.launch_configs c ON c.id = k.config_id
  JOIN stored.kernel_functions f ON f.id = c.function_id
  LEFT JOIN stored.graph_nodes g ON g.id = k.graph_node_id
  LEFT JOIN stored.kernel_collectives x ON x.kernel_id = k.id ORDER BY k.id)";

constexpr std::string_view kMemoryOps = R"(
  SELECT 'X', CASE kind WHEN 'memset' THEN 'gpu_memset' ELSE 'gpu_memcpy' END,
         CASE kind WHEN 'memset' THEN concat('Memset (', target_memory, ')')
           ELSE concat('Memcpy ', {}, ' (', source_memory, ' -> ', target_memory, ')') END, {},
         bytes, source_device AS "fromDevice", target_device AS "toDevice",
         (g.graph << 32) + g.id AS "graph node id"
  FROM chrome_ops('stored.memory_ops') m
  LEFT JOIN stored.graph_nodes g ON g.id = m.graph_node_id ORDER BY m.id)";

constexpr std::string_view kGraphs = R"(
  SELECT 'X', 'gpu_graph', 'CUDA graph ' || graph, {}, graph AS "graph id"
  FROM chrome_ops('stored.graph_launches'))";

constexpr const char* kArrows = R"(
  SELECT unnest(['s', 'f']), 'ac2g', 'launch', unnest([c.pid, s.track]), unnest([c.tid, s.stream]),
         unnest([c.start_ns, o.start_ns]), NULL, o.id
  FROM gpu_ops o JOIN export_calls c ON c.id = o.api_call_id
  JOIN chrome_streams s ON s.id = o.stream_id
  WHERE keeps_gpu_work(o.start_ns, o.duration_ns, c.start_ns) AND keeps_host_event(c.start_ns, c.duration_ns))";

// Run for each device, whose name is that of the series.
constexpr std::string_view kCounters = R"(
  SELECT 'C', 'gpu_sample', metric, 1 << 24, 0, time_ns, NULL, NULL, value AS "GPU {0}"
  FROM gpu_samples WHERE device = {0} AND isfinite(value) AND run_id IN (SELECT id FROM timed_runs)
  UNION ALL
  SELECT 'C', 'gpu_memory', concat(memory, ' bytes of process ', pid), 1 << 24, 0, time_ns, NULL,
         NULL, bytes_in_use
  FROM allocations WHERE coalesce(device, 0) = {0} AND run_id IN (SELECT id FROM timed_runs)
  ORDER BY 6)";

// Around those. In a slot, a metric becomes its mean, and memory keeps its peak and its last level.
constexpr std::string_view kMergedCounters = R"(
  WITH points AS (SELECT *, curve_slot(ts) AS slot, row_number() OVER () AS place
                  FROM ({1}) p(ph, cat, name, pid, tid, ts, dur, id, value))
  SELECT ph, cat, name, pid, tid, min(ts), dur, id, avg(value) AS "GPU {0}"
  FROM points WHERE cat = 'gpu_sample' GROUP BY ph, cat, name, pid, tid, dur, id, slot
  UNION ALL
  SELECT * EXCLUDE (slot, place) FROM points WHERE cat = 'gpu_memory'
  QUALIFY place IN (max(place) OVER (PARTITION BY name, slot), arg_max(place, value) OVER (PARTITION BY name, slot))
  ORDER BY 6)";

class ChromeWriter {
 public:
  ChromeWriter(const Report& report, const ChromeExcerpt& excerpt, const Path& output)
      : report_(report),
        excerpt_(excerpt),
        output_(output),
        file_(gzopen(output.c_str(), output.extension() == ".gz" ? "wb1e" : "wbTe")) {
    check(file_ != nullptr);
  }
  ChromeWriter(const ChromeWriter&) = delete;
  ChromeWriter& operator=(const ChromeWriter&) = delete;
  ~ChromeWriter() { gzclose(file_); }

  void write() {
    write_head();
    for (const char* sql : {kNames, kRanges, kRangeEnds, kMarks, kCalls}) {
      write_events(sql);
    }
    if (!excerpt_.note.empty()) {
      write_events(text(kExcerptMark, sql_string("Exported in part: " + excerpt_.note)));
    }
    write_events(text(kWholeSteps, kWholeStepEvent));
    write_events(text(kKernels, kGpuFields));
    write_events(text(kMemoryOps, direction_letters_sql("kind"), kGpuFields));
    write_events(text(kGraphs, kGpuFields));
    write_events(kArrows);
    const Table devices = report_.query(
        "SELECT device FROM gpu_samples WHERE device IS NOT NULL UNION SELECT coalesce(device, 0) "
        "FROM stored.allocations");
    for (const Row& device : devices.rows) {
      const std::string points = text(kCounters, as_integer(device[0]));
      write_events(excerpt_.slot_ns > 0 ? text(kMergedCounters, as_integer(device[0]), points)
                                        : points);
    }
    pending_ += "\n]}\n";
    flush();
    check(gzclose(std::exchange(file_, nullptr)) == Z_OK);
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) {
      fail("cannot write {}: {}.", output_.filename().string(), system_error_text());
    }
  }

  void flush() {
    check(gzfwrite(pending_.data(), 1, pending_.size(), file_) == pending_.size());
    pending_.clear();
  }

  void put_text(std::string_view text) {
    pending_ += '"';
    for (const char letter : text) {
      if (static_cast<unsigned char>(letter) < ' ') {
        fmt::format_to(std::back_inserter(pending_), "\\u{:04x}", static_cast<int>(letter));
      } else {
        pending_.append(letter == '"' || letter == '\\' ? 1 : 0, '\\') += letter;
      }
    }
    pending_ += '"';
  }

  void put_key(std::string_view key) {
    pending_ += pending_.ends_with('{') ? "" : ",";
    put_text(key);
    pending_ += ':';
  }

  // Leaves out what is unknown.
  void put(std::string_view key, const Value& value) {
    if (!is_known(value)) {
      return;
    }
    put_key(key);
    const auto* string = std::get_if<std::string>(&value);
    if (const auto* integer = std::get_if<int64_t>(&value);
        integer && (key == "ts" || key == "dur")) {
      fmt::format_to(std::back_inserter(pending_), "{}{}.{:03}", *integer < 0 ? "-" : "",
                     std::abs(*integer / 1000), std::abs(*integer % 1000));
    } else if (string == nullptr || key == "grid" || key == "block" || key == "cluster") {
      pending_ += as_text(value);
    } else {
      put_text(*string);
    }
  }

  void put_row(const Table& table, const Row& row) {
    for (size_t column = 0; column < row.size(); ++column) {
      put(table.columns[column].name, row[column]);
    }
  }

  void write_head() {
    pending_ = R"({"schemaVersion":1,"displayTimeUnit":"ns")";
    put("baseTimeNanoseconds", report_.scalar("SELECT min(start_unix_ns) FROM timed_runs"));
    pending_ += R"(,"deviceProperties":[)";
    const Table devices = report_.query(
        "SELECT DISTINCT ON (id) id, name, memory_bytes AS totalGlobalMem, compute_major AS "
        "computeMajor, "
        "compute_minor AS computeMinor, sm_count AS numSms FROM devices ORDER BY id");
    for (const Row& row : devices.rows) {
      pending_ += pending_.ends_with('[') ? "{" : ",{";
      put_row(devices, row);
      pending_ += '}';
    }
    pending_ += R"(],"warpglass":{)";
    const Table run = report_.query(
        "SELECT arg_min(command, id) AS command, coalesce(max(duration_ns), 0) AS duration_ns FROM "
        "timed_runs");
    put_row(run, run.rows.front());
    put("excerpt", excerpt_.note.empty() ? Value() : excerpt_.note);
    if (const Table part = report_.query("FROM chrome_part"); !part.rows.empty()) {
      put_key("part");
      pending_ += '{';
      put_row(part, part.rows.front());
      pending_ += '}';
    }
    for (const char* column : {"rank", "host"}) {
      put_key(text("{}s", column));
      pending_ += '{';
      const Table processes = report_.query(
          text("SELECT pid, max({}) FROM export_processes GROUP BY pid ORDER BY pid", column));
      for (const Row& row : processes.rows) {
        put(as_text(row[0]), row[1]);
      }
      pending_ += '}';
    }
    pending_ += "},\n\"traceEvents\":[";
  }

  void write_events(const std::string& sql) {
    constexpr std::array kFields = {"ph", "cat", "name", "pid", "tid", "ts", "dur", "id"};
    const std::vector<Column> columns = report_.query(text("FROM ({}) LIMIT 0", sql)).columns;
    report_.scan(sql, [&](const Batch& batch) {
      for (size_t row = 0; row < batch.rows(); ++row) {
        pending_ += std::exchange(is_first_, false) ? "\n{" : ",\n{";
        for (size_t column = 0; column < kFields.size(); ++column) {
          put(kFields[column], batch.value(row, column));
        }
        pending_ += batch.text(row, 0) == "f"   ? R"(,"bp":"e")"
                    : batch.text(row, 0) == "i" ? R"(,"s":"t")"
                                                : "";
        pending_ += columns.size() > kFields.size() ? R"(,"args":{)" : "";
        for (size_t column = kFields.size(); column < columns.size(); ++column) {
          put(columns[column].name, batch.value(row, column));
        }
        pending_ += columns.size() > kFields.size() ? "}}" : "}";
      }
      flush();
    });
  }

  const Report& report_;
  const ChromeExcerpt& excerpt_;
  const Path& output_;
  gzFile file_;
  std::string pending_;
  bool is_first_ = true;
};

}  // namespace

void export_chrome_trace(const Report& report, const Path& output, bool is_whole) {
  define_export_views(report);
  const ChromeExcerpt excerpt =
      is_whole
          ? ChromeExcerpt()
          : choose_excerpt(report, kExcerptBytes * (output.extension() == ".gz" ? kGzipRatio : 1));
  define_excerpt(report, excerpt);
  report.execute(kGpuViews);
  ChromeWriter(report, excerpt, output).write();
  if (!excerpt.note.empty()) {
    notice("{}", excerpt.note);
  }
}

}  // namespace warpglass
