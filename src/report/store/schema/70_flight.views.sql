CREATE VIEW open_calls AS
SELECT t.pid, t.tid, c.domain, c.name, c.age_ns, c.thread_id, t.process_id, t.run_id
FROM stored.open_calls c JOIN threads t ON t.id = c.thread_id;

CREATE VIEW pending_launches AS
SELECT s.pid, s.device, s.stream, l.name, l.age_ns, l.stream_id, s.process_id, s.run_id
FROM stored.pending_launches l JOIN streams s ON s.id = l.stream_id;
