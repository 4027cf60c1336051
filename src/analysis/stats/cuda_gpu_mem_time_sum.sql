-- Copies and memsets, by time
WITH samples AS (SELECT name AS key, duration_ns AS value, 1 AS n FROM memory_ops WHERE timed(run_id))
SELECT * RENAME ("Instances" AS "Count", key AS "Operation") FROM time_summary('samples')
