-- What the host's threads were doing.

CREATE TABLE stored.frames (id BIGINT, function VARCHAR, module VARCHAR, file VARCHAR, line INTEGER);

-- Depth 0 is the innermost frame.
CREATE TABLE stored.stack_frames (stack_id BIGINT, depth INTEGER, frame_id BIGINT);

CREATE TABLE stored.cpu_samples (time_ns BIGINT, thread_id INTEGER, cpu INTEGER, stack_id BIGINT);

CREATE TABLE stored.thread_states (
  start_ns BIGINT,
  duration_ns BIGINT,
  thread_id INTEGER,
  cpu INTEGER,
  state VARCHAR              -- running, waiting or preempted
);
