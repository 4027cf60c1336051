-- CUDA calls and GPU work
WITH samples AS (
  FROM gpu_durations()
  UNION ALL
  SELECT {name: key, category: 'CUDA_API'}, value, n FROM call_durations(['cuda', 'driver'])
)
SELECT * EXCLUDE (key), key.category AS "Category", key.name AS "Operation"
FROM time_summary('samples')
