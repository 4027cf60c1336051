-- Every CUDA call
SELECT c.start_ns AS "Start (ns)", c.duration_ns AS "Duration (ns)", c.name AS "Name",
       c.result AS "Result", c.correlation_id AS "CorrID", c.pid AS "Pid", c.tid AS "Tid",
       NULL::BIGINT AS "T-Pri", t.name AS "Thread Name"
FROM api_calls c JOIN threads t ON t.id = c.thread_id
WHERE c.domain IN ('cuda', 'driver') AND timed(c.run_id) AND in_slice(c.start_ns)
ORDER BY c.start_ns, c.id
