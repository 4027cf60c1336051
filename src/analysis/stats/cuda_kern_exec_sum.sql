-- Kernel launches: total (T), call (A), queue (Q) and kernel (K) time
WITH launches AS (
  SELECT {pid: pid, tid: tid, device: device, call_name: call_name, name: name} AS key, *
  FROM kernel_launches()
),
totals AS (SELECT key, total_ns AS value, 1 AS n FROM launches),
calls AS (SELECT key, call_ns AS value, 1 AS n FROM launches),
queues AS (SELECT key, queue_ns AS value, 1 AS n FROM launches),
executions AS (SELECT key, duration_ns AS value, 1 AS n FROM launches)
SELECT t.key.pid AS "PID", t.key.tid AS "TID", t.key.device AS "DevId", t.count AS "Count",
       coalesce(q.count, 0) AS "QCount",
       t.avg AS "TAvg (ns)", t.med AS "TMed (ns)", t.min AS "TMin (ns)", t.max AS "TMax (ns)",
       t.stddev AS "TStdDev (ns)",
       a.avg AS "AAvg (ns)", a.med AS "AMed (ns)", a.min AS "AMin (ns)", a.max AS "AMax (ns)",
       a.stddev AS "AStdDev (ns)",
       q.avg AS "QAvg (ns)", q.med AS "QMed (ns)", q.min AS "QMin (ns)", q.max AS "QMax (ns)",
       q.stddev AS "QStdDev (ns)",
       k.avg AS "KAvg (ns)", k.med AS "KMed (ns)", k.min AS "KMin (ns)", k.max AS "KMax (ns)",
       k.stddev AS "KStdDev (ns)",
       t.key.call_name AS "API Name", t.key.name AS "Kernel Name"
FROM distribution('totals') t
LEFT JOIN distribution('calls') a ON a.key = t.key
LEFT JOIN distribution('queues') q ON q.key = t.key
LEFT JOIN distribution('executions') k ON k.key = t.key
ORDER BY t.total DESC, t.key
