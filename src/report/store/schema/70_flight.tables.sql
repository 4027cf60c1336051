-- What was unfinished when a flight recorder wrote its history. `age_ns` is how long it had been
-- so, which may be far more than the history holds.

CREATE TABLE stored.open_calls (thread_id INTEGER, domain VARCHAR, name VARCHAR, age_ns BIGINT);

CREATE TABLE stored.pending_launches (stream_id INTEGER, name VARCHAR, age_ns BIGINT);
