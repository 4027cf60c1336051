-- Each thread's open call and range when the history was written
WITH calls AS (
  SELECT thread_id, string_agg(name, ' > ' ORDER BY age_ns DESC) AS names, min(age_ns) AS age_ns
  FROM open_calls GROUP BY thread_id
), open_ranges AS (
  SELECT thread_id, string_agg(range_name(domain, name), ' > ' ORDER BY id) AS names
  FROM ranges WHERE end_ns IS NULL GROUP BY thread_id
)
SELECT t.pid AS "PID", t.tid AS "TID", t.name AS "Thread", c.names AS "Call",
       c.age_ns AS "In Call For (ns)", r.names AS "Ranges"
FROM calls c FULL JOIN open_ranges r USING (thread_id) JOIN threads t ON t.id = thread_id
ORDER BY c.age_ns DESC, t.pid, t.tid
