-- Copies and memsets, by size
WITH samples AS (SELECT name AS key, bytes AS value, 1 AS n FROM memory_ops WHERE timed(run_id))
SELECT round(total / 1e6, 3) AS "Total (MB)", count AS "Count", round(avg / 1e6, 3) AS "Avg (MB)",
       round(med / 1e6, 3) AS "Med (MB)", round(min / 1e6, 3) AS "Min (MB)",
       round(max / 1e6, 3) AS "Max (MB)", round(stddev / 1e6, 3) AS "StdDev (MB)",
       key AS "Operation"
FROM distribution('samples') ORDER BY total DESC, key
