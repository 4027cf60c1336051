CREATE VIEW runs AS SELECT * FROM stored.runs;
CREATE VIEW properties AS SELECT * FROM stored.properties;
CREATE VIEW environment AS SELECT * FROM stored.environment;
CREATE VIEW notices AS SELECT * FROM stored.notices;
CREATE VIEW losses AS SELECT source, count, reason, run_id FROM stored.losses;
CREATE VIEW processes AS SELECT * FROM stored.processes;
CREATE VIEW devices AS SELECT * FROM stored.devices;

CREATE VIEW threads AS
SELECT t.id, t.process_id, p.pid, t.tid, t.name, p.run_id
FROM stored.threads t JOIN stored.processes p ON p.id = t.process_id;

-- The runs that statistics cover. A counter run's launches count only where there is no timeline.
CREATE VIEW timed_runs AS
SELECT * FROM stored.runs
WHERE kind = 'timeline' OR NOT EXISTS (SELECT 1 FROM stored.runs WHERE kind = 'timeline');
