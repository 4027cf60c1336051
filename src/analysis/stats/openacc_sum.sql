-- OpenACC regions
WITH samples AS (FROM call_durations(['openacc']))
SELECT * RENAME ("Instances" AS "Count", key AS "Name") FROM time_summary('samples')
