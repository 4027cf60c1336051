-- CUDA kernels
WITH samples AS (SELECT name AS key, value, n FROM kernel_durations())
SELECT * RENAME (key AS "Name") FROM time_summary('samples')
