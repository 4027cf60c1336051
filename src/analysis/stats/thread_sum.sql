-- Threads: their states, use of the CPU, and moves between cores
WITH moves AS (
  SELECT thread_id, count(*) AS runs, count(*) FILTER (cpu <> last_cpu) AS migrations,
         count(DISTINCT cpu) AS cores
  FROM (SELECT thread_id, cpu, lag(cpu) OVER (PARTITION BY thread_id ORDER BY start_ns) AS last_cpu
        FROM stored.thread_states WHERE state = 'running')
  GROUP BY thread_id
), times AS (
  SELECT thread_id, sum(duration_ns) AS seen_ns,
         coalesce(sum(duration_ns) FILTER (state = 'running'), 0)::BIGINT AS running_ns,
         coalesce(sum(duration_ns) FILTER (state = 'waiting'), 0)::BIGINT AS waiting_ns,
         coalesce(sum(duration_ns) FILTER (state = 'preempted'), 0)::BIGINT AS preempted_ns
  FROM stored.thread_states GROUP BY thread_id
)
SELECT round(100 * running_ns / greatest(seen_ns, 1), 1) AS "CPU (%)", running_ns AS "Running (ns)",
       waiting_ns AS "Waiting (ns)", preempted_ns AS "Preempted (ns)",
       coalesce(runs, 0) AS "Switches", coalesce(migrations, 0) AS "Migrations",
       coalesce(cores, 0) AS "Cores", t.pid AS "PID", t.tid AS "TID", t.name AS "Name"
FROM times LEFT JOIN moves USING (thread_id) JOIN threads t ON t.id = thread_id
WHERE timed(t.run_id) ORDER BY running_ns DESC, t.tid
