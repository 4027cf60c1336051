-- Every NVTX range, projected onto the GPU work that it launched
SELECT name AS "Name", start_ns AS "Projected Start (ns)", span_ns AS "Projected Duration (ns)",
       host_start_ns AS "Orig Start (ns)", host_ns AS "Orig Duration (ns)", style AS "Style",
       pid AS "PID", tid AS "TID", gpu_ops AS "NumGPUOps", depth AS "Lvl", children AS "NumChild",
       id AS "RangeId", parent_id AS "ParentId", stack AS "RangeStack"
FROM projected_ranges() ORDER BY start_ns, span_ns DESC, id
