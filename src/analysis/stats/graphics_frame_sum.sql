-- Frames of OpenGL and Vulkan
WITH samples AS (
  SELECT {domain: domain, pid: pid, tid: tid} AS key, duration_ns AS value, 1 AS n
  FROM graphics_frames WHERE timed(run_id))
SELECT * EXCLUDE (key, "Time (%)") RENAME ("Instances" AS "Frames"),
       round(1e9 / "Avg (ns)", 1) AS "Rate (Hz)", key.domain AS "API", key.pid AS "PID",
       key.tid AS "TID"
FROM time_summary('samples')
