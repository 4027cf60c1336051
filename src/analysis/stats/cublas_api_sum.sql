-- cuBLAS calls
WITH samples AS (FROM call_durations(['cublas']))
SELECT * RENAME ("Instances" AS "Num Calls", key AS "Name") FROM time_summary('samples')
