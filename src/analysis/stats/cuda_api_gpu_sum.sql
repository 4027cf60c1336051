-- CUDA calls and GPU work
WITH by_name AS (
  FROM gpu_spreads()
  UNION ALL
  SELECT {name: key, category: 'CUDA_API'}, spread FROM call_spreads(['cuda', 'driver'])
)
SELECT * EXCLUDE (key), key.category AS "Category", key.name AS "Operation"
FROM time_columns('by_name')
