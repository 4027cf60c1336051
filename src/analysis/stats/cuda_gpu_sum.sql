-- All GPU work
WITH samples AS (FROM gpu_durations())
SELECT * EXCLUDE (key), key.category AS "Category", key.name AS "Operation"
FROM time_summary('samples')
