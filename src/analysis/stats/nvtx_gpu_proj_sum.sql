-- NVTX ranges, projected onto the GPU work that they launched
WITH projected AS (SELECT {name: name, style: style} AS key, * FROM projected_ranges()),
samples AS (SELECT key, span_ns AS value, 1 AS n FROM projected),
sums AS (
  SELECT key, sum(host_ns) AS host_ns, sum(gpu_ops) AS ops, avg(gpu_ops) AS ops_each,
         avg(depth) AS depth, avg(children) AS children
  FROM projected GROUP BY key
)
SELECT d.key.name AS "Range", d.key.style AS "Style", d.total AS "Total Proj Time (ns)",
       s.host_ns AS "Total Range Time (ns)", d.count AS "Range Instances", d.avg AS "Proj Avg (ns)",
       d.med AS "Proj Med (ns)", d.min AS "Proj Min (ns)", d.max AS "Proj Max (ns)",
       d.stddev AS "Proj StdDev (ns)", s.ops AS "Total GPU Ops",
       round(s.ops_each, 1) AS "Avg GPU Ops", round(s.depth, 1) AS "Avg Range Lvl",
       round(s.children, 1) AS "Avg Num Child"
FROM distribution('samples') d JOIN sums s ON s.key = d.key ORDER BY d.total DESC, d.key
