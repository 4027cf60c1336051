-- What was run, where, and how whole the recording is.

CREATE TABLE stored.format (version INTEGER);

CREATE TABLE stored.runs (
  id INTEGER,
  kind VARCHAR,              -- timeline or counters
  command VARCHAR,
  source VARCHAR,            -- warpglass, or the tool whose file was imported
  host VARCHAR,
  start_unix_ns BIGINT,      -- the wall clock at this run's time zero
  duration_ns BIGINT,
  exit_status INTEGER,       -- as a shell gives it; null if the program was still running
  cut VARCHAR                -- why the recording ended early; null if it did not
);

-- Facts about a run, such as trace, cupti_path, cupti_version and driver_version.
CREATE TABLE stored.properties (run_id INTEGER, name VARCHAR, value VARCHAR);

-- Only variables on an allow-list are kept: a whole environment leaks keys.
CREATE TABLE stored.environment (run_id INTEGER, name VARCHAR, value VARCHAR);

-- What a reader should know, such as a feature that was switched off and why.
CREATE TABLE stored.notices (run_id INTEGER, process_id INTEGER, text VARCHAR);

CREATE TABLE stored.losses (run_id INTEGER, source VARCHAR, count BIGINT, reason VARCHAR);

-- One row for each program image: exec gives the same pid a new row.
CREATE TABLE stored.processes (
  id INTEGER,
  run_id INTEGER,
  host VARCHAR,
  pid BIGINT,
  parent_pid BIGINT,
  rank INTEGER,
  command VARCHAR,
  start_ns BIGINT,
  end_ns BIGINT,
  followed BOOLEAN           -- false for a process that ran without the collector
);

CREATE TABLE stored.threads (id INTEGER, process_id INTEGER, tid BIGINT, name VARCHAR);

-- One row for each physical GPU, whatever number each process knows it by.
CREATE TABLE stored.devices (
  run_id INTEGER,
  id INTEGER,
  name VARCHAR,
  uuid VARCHAR,
  compute_major INTEGER,
  compute_minor INTEGER,
  sm_count INTEGER,
  clock_khz BIGINT,
  memory_bytes BIGINT,
  memory_bytes_per_second BIGINT,
  l2_bytes BIGINT,
  copy_engines INTEGER
);
