-- What every statistic may use. docs/stats.md describes these for users.

-- `source` names a table of (key, value, n): `n` samples of `value` under `key`. The median comes
-- from those counts, because DuckDB's own holds every sample in memory.
CREATE OR REPLACE TEMP MACRO distribution(source) AS TABLE
WITH counted AS (
  SELECT key, value, sum(n)::BIGINT AS n
  FROM query_table(source) WHERE value IS NOT NULL GROUP BY key, value
), totals AS (
  SELECT key, row_number() OVER () AS key_id, sum(n)::BIGINT AS count,
         sum(value::HUGEINT * n) AS total
  FROM counted GROUP BY key
), ranked AS (
  SELECT t.key_id, t.count, t.total / t.count AS avg, c.value, c.n,
         sum(c.n) OVER (PARTITION BY t.key_id ORDER BY c.value ROWS UNBOUNDED PRECEDING) AS reached
  FROM counted c JOIN totals t ON t.key IS NOT DISTINCT FROM c.key
), spread AS (
  SELECT key_id, min(value) AS min, max(value) AS max,
         (min(value) FILTER (reached >= (count + 1) // 2) +
          min(value) FILTER (reached >= count // 2 + 1)) / 2 AS med,
         sqrt(sum(n * (value - avg) ^ 2) / greatest(any_value(count) - 1, 1)) AS stddev
  FROM ranked GROUP BY key_id
)
SELECT key, round(100 * total / greatest(sum(total) OVER (), 1), 1) AS percent, total, count,
       round(total / count, 1) AS avg, med, min, max, round(stddev, 1) AS stddev
FROM totals JOIN spread USING (key_id);

-- The columns that most summaries begin with, the largest total first, and then `key`.
CREATE OR REPLACE TEMP MACRO time_summary(source) AS TABLE
SELECT percent AS "Time (%)", total AS "Total Time (ns)", count AS "Instances", avg AS "Avg (ns)",
       med AS "Med (ns)", min AS "Min (ns)", max AS "Max (ns)", stddev AS "StdDev (ns)", key
FROM distribution(source) ORDER BY total DESC, key;

CREATE OR REPLACE TEMP MACRO timed(run) AS run IN (SELECT id FROM timed_runs);

CREATE OR REPLACE TEMP MACRO range_name(domain, name) AS
CASE WHEN coalesce(domain, '') = '' THEN name ELSE domain || ':' || name END;

CREATE OR REPLACE TEMP MACRO xyz(x, y, z) AS printf('%4d %4d %4d', x, y, z);

-- Each launch configuration's durations, counted before its long name is joined to them.
CREATE OR REPLACE TEMP MACRO kernel_durations() AS TABLE
SELECT kernel_name(f.name, f.short_name, f.mangled_name) AS name,
       xyz(c.grid_x, c.grid_y, c.grid_z) AS grid, xyz(c.block_x, c.block_y, c.block_z) AS block,
       k.value, k.n
FROM (
  SELECT config_id, duration_ns AS value, count(*) AS n FROM stored.kernels
  WHERE stream_id IN (SELECT id FROM streams WHERE timed(run_id)) GROUP BY ALL
) k
JOIN stored.launch_configs c ON c.id = k.config_id
JOIN stored.kernel_functions f ON f.id = c.function_id;

CREATE OR REPLACE TEMP MACRO call_durations(domains) AS TABLE
SELECT name AS key, duration_ns AS value, 1 AS n
FROM api_calls WHERE list_contains(domains, domain) AND timed(run_id);

-- A launch's three parts: the call, the wait in the queue after it, if any, and the kernel.
CREATE OR REPLACE TEMP MACRO kernel_launches() AS TABLE
SELECT c.start_ns AS call_start_ns, c.duration_ns AS call_ns,
       CASE WHEN k.start_ns > c.end_ns THEN c.end_ns END AS queue_start_ns,
       k.start_ns - queue_start_ns AS queue_ns, k.start_ns, k.duration_ns,
       greatest(k.end_ns, c.end_ns) - c.start_ns AS total_ns, c.pid, c.tid, k.device,
       c.name AS call_name, xyz(k.grid_x, k.grid_y, k.grid_z) AS grid,
       xyz(k.block_x, k.block_y, k.block_z) AS block,
       kernel_name(k.name, k.short_name, k.mangled_name) AS name
FROM kernels k JOIN api_calls c ON c.id = k.api_call_id WHERE timed(k.run_id);

-- Ranges with their children counted, and the ids from the outermost range down to each.
CREATE OR REPLACE TEMP MACRO range_tree() AS TABLE
WITH RECURSIVE paths AS (
  SELECT id, ':' || id AS stack FROM stored.ranges WHERE parent_id IS NULL
  UNION ALL
  SELECT r.id, p.stack || ':' || r.id FROM stored.ranges r JOIN paths p ON r.parent_id = p.id
), children AS (
  SELECT parent_id AS id, count(*) AS children, sum(duration_ns)::BIGINT AS children_ns
  FROM stored.ranges GROUP BY parent_id
)
SELECT r.*, coalesce(c.children, 0) AS children, coalesce(c.children_ns, 0) AS children_ns, p.stack
FROM ranges r LEFT JOIN children c USING (id) LEFT JOIN paths p USING (id) WHERE timed(r.run_id);

-- Each range from its first GPU operation to its last. A range captured in a graph has a row for
-- each launch, and no time of its own on the host.
CREATE OR REPLACE TEMP MACRO projected_ranges() AS TABLE
SELECT range_name(g.domain, g.name) AS name, g.style, g.start_ns, g.end_ns - g.start_ns AS span_ns,
       g.gpu_ops, g.pid, r.tid, r.start_ns AS host_start_ns, r.duration_ns AS host_ns,
       coalesce(r.depth, 0) AS depth, coalesce(r.children, 0) AS children, r.id, r.parent_id, r.stack
FROM (
  SELECT min(start_ns) AS start_ns, max(end_ns) AS end_ns, sum(gpu_ops)::BIGINT AS gpu_ops, pid,
         domain, name, style, range_id, captured_range_id, graph_call_id
  FROM gpu_ranges GROUP BY ALL
) g LEFT JOIN range_tree() r ON r.id = g.range_id;

CREATE OR REPLACE TEMP MACRO gpu_durations() AS TABLE
SELECT {name: name, category: 'CUDA_KERNEL'} AS key, value, n FROM kernel_durations()
UNION ALL
SELECT {name: name, category: 'MEMORY_OPER'}, duration_ns, 1 FROM memory_ops WHERE timed(run_id)
UNION ALL
SELECT {name: '[CUDA graph ' || graph || ']', category: 'CUDA_GRAPH'}, duration_ns, 1
FROM graph_launches WHERE timed(run_id);
