-- What the host's threads were doing.

-- A Python frame has the module 'python' and no module_path. Code with no symbol has a function
-- such as 'libcuda.so.1+0x1a2b0'. The frames '[kernel]' and '[garbage collection]' mark what a
-- sample found the thread doing beneath its innermost function.
CREATE TABLE stored.frames (
  id BIGINT,
  function VARCHAR,          -- qualified, without parameters
  module VARCHAR,            -- the file's own name
  file VARCHAR,
  line INTEGER,
  module_path VARCHAR
);

-- Depth 0 is the innermost frame. An inlined function has a frame of its own.
CREATE TABLE stored.stack_frames (stack_id BIGINT, depth INTEGER, frame_id BIGINT);

CREATE TABLE stored.cpu_samples (
  time_ns BIGINT,
  thread_id INTEGER,
  cpu INTEGER,
  stack_id BIGINT,
  weight_ns BIGINT           -- the CPU time that the sample stands for; null means 1 ms
);

CREATE TABLE stored.thread_states (
  start_ns BIGINT,
  duration_ns BIGINT,
  thread_id INTEGER,
  cpu INTEGER,
  state VARCHAR              -- running, waiting or preempted
);

-- Periods in which the program's control group was stopped for having used up its CPU quota.
CREATE TABLE stored.cpu_throttling (
  run_id INTEGER,
  start_ns BIGINT,
  duration_ns BIGINT,
  throttled_ns BIGINT        -- summed over CPUs, so it can exceed the duration
);

-- The lines around each frame of the user's source, as they were during the run.
CREATE TABLE stored.host_sources (file VARCHAR, line INTEGER, text VARCHAR);
