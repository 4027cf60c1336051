-- System calls, which only an imported file can have
WITH samples AS (FROM call_durations(['syscall']))
SELECT * RENAME ("Instances" AS "Num Calls", key AS "Name") FROM time_summary('samples')
