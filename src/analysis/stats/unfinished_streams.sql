-- Each stream's launches that had no GPU record when the history was written
SELECT pid AS "PID", device AS "Device", stream AS "Stream", count(*) AS "Launches",
       max(age_ns) AS "Oldest For (ns)", arg_max(name, age_ns) AS "Oldest"
FROM pending_launches GROUP BY stream_id, pid, device, stream ORDER BY max(age_ns) DESC, stream_id
