-- OpenMP regions, which only an imported file can have
WITH samples AS (FROM call_durations(['openmp']))
SELECT * RENAME ("Instances" AS "Count", key AS "Name") FROM time_summary('samples')
