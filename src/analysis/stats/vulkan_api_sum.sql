-- Vulkan calls
WITH samples AS (FROM call_durations(['vulkan']))
SELECT * RENAME ("Instances" AS "Num Calls", key AS "Name") FROM time_summary('samples')
