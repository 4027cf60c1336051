-- CPU time by the program's own functions, first those that ran while the GPU waited for work
WITH busy AS (
  SELECT run_id, start_ns,
         max(end_ns) OVER (PARTITION BY run_id ORDER BY start_ns) AS until_ns
  FROM gpu_ops
), in_use AS (
  SELECT run_id, min(start_ns) AS first_ns, max(start_ns) AS last_ns
  FROM gpu_ops WHERE type IN ('kernel', 'graph') GROUP BY run_id
), lines AS (
  SELECT f.function, f.module, f.file, f.line, sum(s.weight_ns) AS time_ns,
         sum(s.weight_ns) FILTER (s.time_ns > b.until_ns AND s.time_ns BETWEEN first_ns AND last_ns)
           AS idle_ns
  FROM cpu_samples s
  ASOF LEFT JOIN busy b ON b.run_id = s.run_id AND s.time_ns >= b.start_ns
  LEFT JOIN in_use u ON u.run_id = s.run_id
  LEFT JOIN stack_sites f USING (stack_id)
  WHERE timed(s.run_id) GROUP BY ALL
)
SELECT round(100 * sum(time_ns) / sum(sum(time_ns)) OVER (), 1) AS "Time (%)",
       sum(time_ns)::BIGINT AS "CPU Time (ns)", coalesce(sum(idle_ns), 0)::BIGINT AS "GPU Idle (ns)",
       coalesce(function, '[libraries]') AS "Function",
       coalesce(file || ':' || arg_max(line, time_ns), module) AS "Hottest Line"
FROM lines GROUP BY function, module, file ORDER BY 3 DESC, 2 DESC, 4
