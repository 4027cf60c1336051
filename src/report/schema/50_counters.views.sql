CREATE VIEW kernel_metrics AS SELECT * FROM stored.kernel_metrics;
