-- A launch-bound training loop of STEPS steps. Each is a range with 499 launches of 50 kernels and
-- a wait: 1,000 events. Times vary, so that they do not compress better than a real run's.
INSERT INTO stored.runs (id, kind, command, source, duration_ns)
VALUES (1, 'timeline', 'python train.py', 'warpglass', STEPS * 6000000::BIGINT);
INSERT INTO stored.processes (id, run_id, pid, command) VALUES (1, 1, 100, 'python train.py');
INSERT INTO stored.threads VALUES (1, 1, 100, 'python');
INSERT INTO stored.devices (run_id, id, name, sm_count) VALUES (1, 0, 'Synthetic GPU', 132);
INSERT INTO stored.streams VALUES (1, 1, 0, 1, 7, 'default', NULL);
INSERT INTO stored.call_names
VALUES (1, 'cuda', 'cudaLaunchKernel', 'launch'), (2, 'cuda', 'cudaDeviceSynchronize', 'device-wait');
INSERT INTO stored.range_labels (id, domain, name, style) VALUES (1, '', 'step', 'PushPop');
INSERT INTO stored.kernel_functions (id, name, short_name)
SELECT i + 1, 'void layer_' || i || '(float*)', 'layer_' || i FROM range(50) t(i);
INSERT INTO stored.launch_configs (id, function_id, grid_x, grid_y, grid_z, block_x, block_y, block_z)
SELECT i + 1, i + 1, 256, 1, 1, 128, 1, 1 FROM range(50) t(i);
INSERT INTO stored.ranges (id, start_ns, duration_ns, thread_id, label_id, depth)
SELECT i + 1, i * 6000000, 5990000, 1, 1, 0 FROM range(STEPS) t(i);

CREATE TEMP VIEW slots AS
SELECT i + 1 AS id, i // 500 AS step, i % 500 AS slot, (hash(i) % 1000)::BIGINT AS jitter,
       step * 6000000 + 100000 + slot * 10000 + jitter AS start_ns
FROM range(STEPS * 500) t(i);
INSERT INTO stored.api_calls (id, start_ns, duration_ns, thread_id, name_id, result, scope_id)
SELECT id, start_ns, CASE slot WHEN 499 THEN 800000 ELSE 5000 END + jitter, 1, 1 + slot // 499, 0, step + 1
FROM slots;
INSERT INTO stored.kernels (id, start_ns, duration_ns, stream_id, config_id, api_call_id)
SELECT id, start_ns + 8000, CASE slot WHEN 498 THEN 795000 ELSE 2000 END + jitter * 3, 1, slot % 50 + 1, id
FROM slots WHERE slot < 499;
