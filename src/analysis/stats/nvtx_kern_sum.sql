-- Kernels by NVTX range
WITH launches AS (
  SELECT {range: range_name(o.range_domain, o.range_name), style: o.range_style, pid: o.pid,
          tid: c.tid, name: kernel_name(k.name, k.short_name, k.mangled_name)} AS key,
         o.duration_ns AS value, 1 AS n, coalesce(o.range_id, -o.api_call_id) AS instance
  FROM range_gpu_ops o JOIN kernels k ON k.id = o.id LEFT JOIN api_calls c ON c.id = o.api_call_id
  WHERE o.type = 'kernel'
), instances AS (SELECT key, count(DISTINCT instance) AS instances FROM launches GROUP BY key)
SELECT d.key.range AS "NVTX Range", d.key.style AS "Style", d.key.pid AS "PID", d.key.tid AS "TID",
       i.instances AS "NVTX Inst", count AS "Kern Inst", total AS "Total Time (ns)",
       avg AS "Avg (ns)", med AS "Med (ns)", min AS "Min (ns)", max AS "Max (ns)",
       stddev AS "StdDev (ns)", d.key.name AS "Kernel Name"
FROM distribution('launches') d JOIN instances i ON i.key = d.key
ORDER BY d.key.range, total DESC, d.key
