-- All GPU work
WITH by_name AS (FROM gpu_spreads())
SELECT * EXCLUDE (key), key.category AS "Category", key.name AS "Operation"
FROM time_columns('by_name')
