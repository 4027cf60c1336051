-- Hardware counters of single launches, under CUPTI's names and in base units.

CREATE TABLE stored.kernel_metrics (kernel_id BIGINT, metric VARCHAR, value DOUBLE, unit VARCHAR);
