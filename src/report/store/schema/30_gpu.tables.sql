-- Work on the GPU. Kernels and memory operations draw their ids from one sequence.

CREATE TABLE stored.streams (
  id INTEGER,
  process_id INTEGER,
  device INTEGER,
  context INTEGER,
  stream BIGINT,             -- the number that users see
  kind VARCHAR,              -- default (the legacy stream), blocking or non-blocking
  name VARCHAR
);

CREATE TABLE stored.kernel_functions (
  id INTEGER,
  name VARCHAR,
  short_name VARCHAR,
  mangled_name VARCHAR,
  code_hash VARCHAR
);

CREATE TABLE stored.launch_configs (
  id BIGINT,
  function_id INTEGER,
  grid_x BIGINT, grid_y BIGINT, grid_z BIGINT,
  block_x INTEGER, block_y INTEGER, block_z INTEGER,
  cluster_x INTEGER, cluster_y INTEGER, cluster_z INTEGER,
  registers INTEGER,
  static_shared_bytes INTEGER,
  dynamic_shared_bytes INTEGER,
  local_bytes_per_thread INTEGER,
  shared_config_bytes BIGINT, -- an SM's shared memory, where the program chose the carve-out
  max_active_clusters BIGINT  -- how many of its clusters fit on the GPU at once
);

CREATE TABLE stored.kernels (
  id BIGINT,
  start_ns BIGINT,
  duration_ns BIGINT,
  stream_id INTEGER,
  config_id BIGINT,
  api_call_id BIGINT,
  graph_node_id BIGINT,
  operator_id BIGINT,        -- the operator that it is charged to
  profiler_ns BIGINT         -- an estimate of what tracing added, which duration_ns leaves out
);

CREATE TABLE stored.memory_ops (
  id BIGINT,
  start_ns BIGINT,
  duration_ns BIGINT,
  stream_id INTEGER,
  kind VARCHAR,              -- memset, or a copy's direction such as Host-to-Device
  bytes BIGINT,
  source_memory VARCHAR,     -- Pageable, Pinned, Device, Array, Managed...
  target_memory VARCHAR,
  source_device INTEGER,     -- both set for a copy between GPUs
  target_device INTEGER,
  api_call_id BIGINT,
  graph_node_id BIGINT,
  operator_id BIGINT
);

-- A graph's launch as one span, where its nodes were not traced.
CREATE TABLE stored.graph_launches (
  id BIGINT,
  start_ns BIGINT,
  duration_ns BIGINT,
  stream_id INTEGER,
  graph BIGINT,
  api_call_id BIGINT
);

CREATE TABLE stored.graph_nodes (id BIGINT, graph BIGINT, captured_range_id BIGINT);

-- A range that was opened while a graph was being built. Each launch of the graph repeats it.
CREATE TABLE stored.captured_ranges (id BIGINT, outer_id BIGINT, label_id BIGINT);

-- The stream and event that a call named. With the call's category this gives the order between
-- streams: an event stands for what its stream held at the last event-record call before its use.
CREATE TABLE stored.call_targets (api_call_id BIGINT, stream_id INTEGER, event BIGINT);

CREATE TABLE stored.allocations (
  time_ns BIGINT,
  process_id INTEGER,
  device INTEGER,
  memory VARCHAR,            -- as in memory_ops
  address BIGINT,
  bytes BIGINT,              -- negative for a release
  api_call_id BIGINT
);

CREATE TABLE stored.gpu_samples (
  run_id INTEGER,
  time_ns BIGINT,
  device INTEGER,
  metric VARCHAR,
  value DOUBLE
);

-- A process's loop, timed once tracing was off. start_ns and end_ns hold it on the timeline.
CREATE TABLE stored.untraced_steps (
  process_id INTEGER,
  start_ns BIGINT,
  end_ns BIGINT,
  steps BIGINT,
  step_launches BIGINT,      -- of kernels and graphs
  block_launches BIGINT,     -- step_ns is from the median of blocks of this many
  step_ns BIGINT,
  traced_issue_ns BIGINT,    -- from one launch to the next, where the host waits for nothing
  issue_ns BIGINT
);
