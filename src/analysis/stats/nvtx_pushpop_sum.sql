-- NVTX push/pop ranges
WITH samples AS (
  SELECT range_name(domain, name) AS key, duration_ns AS value, 1 AS n
  FROM ranges WHERE style = 'PushPop' AND timed(run_id)
)
SELECT * RENAME (key AS "Range") FROM time_summary('samples')
