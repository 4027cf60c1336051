CREATE VIEW stack_frames AS
SELECT s.stack_id, s.depth, f.function, f.module, f.file, f.line
FROM stored.stack_frames s JOIN stored.frames f ON f.id = s.frame_id;

CREATE VIEW cpu_samples AS
SELECT s.time_ns, t.pid, t.tid, s.cpu, s.stack_id, s.thread_id, t.process_id, t.run_id
FROM stored.cpu_samples s JOIN threads t ON t.id = s.thread_id;

CREATE VIEW thread_states AS
SELECT s.start_ns, s.start_ns + s.duration_ns AS end_ns, t.pid, t.tid, s.cpu, s.state,
       s.duration_ns, s.thread_id, t.process_id, t.run_id
FROM stored.thread_states s JOIN threads t ON t.id = s.thread_id;
