CREATE VIEW streams AS
SELECT s.id, p.pid, s.device, s.context, s.stream, s.kind, s.name, s.process_id, p.run_id
FROM stored.streams s JOIN stored.processes p ON p.id = s.process_id;

CREATE VIEW kernels AS
SELECT k.id, k.start_ns, k.start_ns + k.duration_ns AS end_ns, s.pid, s.device, s.stream,
       k.api_call_id, f.name, f.short_name, c.grid_x, c.grid_y, c.grid_z,
       c.block_x, c.block_y, c.block_z, c.registers, k.duration_ns,
       c.cluster_x, c.cluster_y, c.cluster_z, c.static_shared_bytes, c.dynamic_shared_bytes,
       c.local_bytes_per_thread, f.mangled_name, f.code_hash, k.graph_node_id, k.config_id,
       s.context, k.stream_id, s.process_id, s.run_id, k.operator_id,
       k.duration_ns + coalesce(k.profiler_ns, 0) AS recorded_duration_ns
FROM stored.kernels k
JOIN stored.launch_configs c ON c.id = k.config_id
JOIN stored.kernel_functions f ON f.id = c.function_id
JOIN streams s ON s.id = k.stream_id;

CREATE VIEW memory_ops AS
SELECT m.id, m.start_ns, m.start_ns + m.duration_ns AS end_ns, s.pid, s.device, s.stream,
       m.api_call_id, m.kind, m.bytes, m.duration_ns,
       CASE m.kind WHEN 'memset' THEN '[CUDA memset]'
                   ELSE '[CUDA memcpy ' || m.kind || ']' END AS name,
       m.source_memory, m.target_memory, m.source_device, m.target_device, m.graph_node_id,
       s.context, m.stream_id, s.process_id, s.run_id, m.operator_id
FROM stored.memory_ops m JOIN streams s ON s.id = m.stream_id;

CREATE VIEW graph_launches AS
SELECT g.id, g.start_ns, g.start_ns + g.duration_ns AS end_ns, s.pid, s.device, s.stream,
       g.api_call_id, g.graph, g.duration_ns, s.context, g.stream_id, s.process_id, s.run_id
FROM stored.graph_launches g JOIN streams s ON s.id = g.stream_id;

-- Everything that kept a GPU busy in the timed runs.
CREATE VIEW gpu_ops AS
SELECT * FROM (
  SELECT id, start_ns, end_ns, pid, device, stream, api_call_id, 'kernel' AS type, name,
         duration_ns, graph_node_id, context, stream_id, process_id, run_id, operator_id
  FROM kernels
  UNION ALL
  SELECT id, start_ns, end_ns, pid, device, stream, api_call_id,
         CASE kind WHEN 'memset' THEN 'memset' ELSE 'copy' END, name,
         duration_ns, graph_node_id, context, stream_id, process_id, run_id, operator_id
  FROM memory_ops
  UNION ALL
  SELECT id, start_ns, end_ns, pid, device, stream, api_call_id, 'graph',
         '[CUDA graph ' || graph || ']',
         duration_ns, NULL, context, stream_id, process_id, run_id, NULL FROM graph_launches
) WHERE run_id IN (SELECT id FROM timed_runs);

-- Every range of a graph node, from when its graph was built. `distance` is 0 for the innermost.
CREATE VIEW graph_node_ranges AS
WITH RECURSIVE walk AS (
  SELECT n.id AS graph_node_id, r.id, r.outer_id, r.label_id, 0 AS distance
  FROM stored.graph_nodes n JOIN stored.captured_ranges r ON r.id = n.captured_range_id
  UNION ALL
  SELECT w.graph_node_id, r.id, r.outer_id, r.label_id, w.distance + 1
  FROM walk w JOIN stored.captured_ranges r ON r.id = w.outer_id WHERE r.id < w.id
)
SELECT w.graph_node_id, w.id AS captured_range_id, w.outer_id, l.domain, l.name, l.style, w.distance
FROM walk w JOIN stored.range_labels l ON l.id = w.label_id;

-- Each GPU operation with each range that it belongs to: those open at its launch (`range_id`),
-- and inside a graph those open when its node was made (`captured_range_id`).
CREATE VIEW range_gpu_ops AS
SELECT o.*, r.id AS range_id, NULL::BIGINT AS captured_range_id,
       r.domain AS range_domain, r.name AS range_name, r.style AS range_style
FROM gpu_ops o
JOIN stored.api_calls c ON c.id = o.api_call_id
JOIN scope_ranges s ON s.scope_id = c.scope_id
JOIN ranges r ON r.id = s.range_id
UNION ALL
SELECT o.*, NULL, g.captured_range_id, g.domain, g.name, g.style
FROM gpu_ops o JOIN graph_node_ranges g ON g.graph_node_id = o.graph_node_id;

-- Ranges projected onto each GPU. A captured range has a row for each launch of its graph.
CREATE VIEW gpu_ranges AS
SELECT min(start_ns) AS start_ns, max(end_ns) AS end_ns,
       max(end_ns) - min(start_ns) AS duration_ns, pid, device,
       range_domain AS domain, range_name AS name, range_style AS style,
       count(*) AS gpu_ops, sum(o.duration_ns)::BIGINT AS gpu_ns, range_id, captured_range_id,
       CASE WHEN range_id IS NULL THEN api_call_id END AS graph_call_id, process_id, run_id
FROM range_gpu_ops o GROUP BY ALL;

CREATE VIEW call_targets AS
SELECT c.id AS api_call_id, c.start_ns, c.end_ns, c.pid, c.tid, c.name, c.category,
       s.device, s.context, s.stream, t.event, t.stream_id, c.process_id, c.run_id
FROM stored.call_targets t
JOIN api_calls c ON c.id = t.api_call_id
LEFT JOIN stored.streams s ON s.id = t.stream_id;

-- `bytes_in_use` counts what this process allocated of that memory while it was being recorded.
CREATE VIEW allocations AS
SELECT a.time_ns, p.pid, a.device, a.memory, a.address, a.bytes,
       (sum(a.bytes) OVER (PARTITION BY a.process_id, a.device, a.memory
                           ORDER BY a.time_ns, a.bytes ROWS UNBOUNDED PRECEDING))::BIGINT
         AS bytes_in_use,
       a.api_call_id, a.process_id, p.run_id
FROM stored.allocations a JOIN stored.processes p ON p.id = a.process_id;

CREATE VIEW gpu_samples AS SELECT time_ns, device, metric, value, run_id FROM stored.gpu_samples;

CREATE VIEW untraced_steps AS SELECT * FROM stored.untraced_steps;
