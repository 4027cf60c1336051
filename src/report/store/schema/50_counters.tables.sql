-- Hardware counters of single launches, under CUPTI's names and in base units.

-- One row for each measurement. `kernel_id` is the launch that gave its first pass.
CREATE TABLE stored.measurements (
  kernel_id BIGINT,
  chip VARCHAR,
  replay_mode VARCHAR,       -- kernel, spread or application; null with no counters
  passes INTEGER,
  launches BIGINT,           -- how many of the program's launches it stands for
  duration_spread_ns DOUBLE, -- the longest timed pass less the shortest
  code_id INTEGER,
  arguments BLOB             -- as the kernel reads them; only with WARPGLASS_KEEP_ARGUMENTS=1
);

CREATE TABLE stored.kernel_metrics (
  kernel_id BIGINT,
  metric VARCHAR,
  value DOUBLE,              -- null where it was asked for and not measured
  unit VARCHAR,
  caveat VARCHAR             -- why it is missing or in doubt
);

-- The machine code of one function, which its measurements share.
CREATE TABLE stored.codes (id INTEGER, cubin_id INTEGER, is_debug_build BOOLEAN, hint VARCHAR);

CREATE TABLE stored.cubins (id INTEGER, zstd BLOB);

CREATE TABLE stored.instructions (
  code_id INTEGER,
  pc_offset BIGINT,
  sass VARCHAR,
  ptx VARCHAR,
  ptx_line INTEGER
);

-- Depth 0 is the innermost line, and the others are the calls that it was inlined at.
CREATE TABLE stored.instruction_lines (
  code_id INTEGER,
  pc_offset BIGINT,
  depth INTEGER,
  file VARCHAR,
  line INTEGER
);

-- The lines that a function came from, and their neighbours.
CREATE TABLE stored.code_sources (code_id INTEGER, file VARCHAR, line INTEGER, text VARCHAR);

-- Zeros are left out.
CREATE TABLE stored.instruction_metrics (
  kernel_id BIGINT,
  pc_offset BIGINT,
  metric VARCHAR,
  value DOUBLE
);

-- What stepping through a kernel's code gave, under the names that counters have.
CREATE TABLE stored.estimated_metrics (
  kernel_id BIGINT,
  metric VARCHAR,
  value DOUBLE,              -- null where it depends on what is unknown
  unit VARCHAR,
  caveat VARCHAR             -- why it is missing
);

-- Zeros and unknown values are left out.
CREATE TABLE stored.estimated_instruction_metrics (
  kernel_id BIGINT,
  pc_offset BIGINT,
  metric VARCHAR,
  value DOUBLE
);

-- The arrays that an estimated launch reads and writes, if all its addresses are known.
CREATE TABLE stored.estimated_arrays (
  kernel_id BIGINT,
  address BIGINT,
  span_bytes BIGINT,
  bytes DOUBLE,              -- the distinct ones within that span
  is_written BOOLEAN,        -- an array that is read and written has two rows
  is_local BOOLEAN,          -- each block touches only its own part and the neighbouring elements
  is_copied BOOLEAN          -- it gets loaded values, unchanged
);

-- The instructions that lack an estimate.
CREATE TABLE stored.unknown_instructions (
  kernel_id BIGINT,
  pc_offset BIGINT,
  unknown VARCHAR,           -- executions, threads or addresses; each includes those after it
  cause VARCHAR,             -- such as loaded data
  cause_pc_offset BIGINT     -- the instruction that it goes back to
);
