-- GPU time by the library call that launched it
WITH samples AS (
  SELECT {library: library, name: library_call} AS key, sum(duration_ns)::BIGINT AS value, 1 AS n
  FROM library_gpu_ops GROUP BY key, library_call_id)
SELECT * EXCLUDE (key) RENAME ("Instances" AS "Num Calls"), key.library AS "Library",
       key.name AS "Name"
FROM time_summary('samples')
