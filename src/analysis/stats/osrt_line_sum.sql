-- OS calls by the line that made them
WITH samples AS (
  SELECT {name: c.name, function: s.function, file: s.file, line: s.line} AS key,
         c.duration_ns AS value, 1 AS n
  FROM api_calls c LEFT JOIN stack_sites s USING (stack_id)
  WHERE c.domain = 'os' AND timed(c.run_id))
SELECT * EXCLUDE (key) RENAME ("Instances" AS "Num Calls"), key.name AS "Name",
       key.function AS "Caller", key.file || ':' || key.line AS "Location"
FROM time_summary('samples')
