-- NVTX ranges
WITH samples AS (
  SELECT {name: range_name(domain, name), style: style} AS key, duration_ns AS value, 1 AS n
  FROM ranges WHERE timed(run_id)
)
SELECT * EXCLUDE (key), key.style AS "Style", key.name AS "Range" FROM time_summary('samples')
