-- cuDNN calls
WITH samples AS (FROM call_durations(['cudnn']))
SELECT * RENAME ("Instances" AS "Num Calls", key AS "Name") FROM time_summary('samples')
