-- GPU time by the line that launched it
WITH samples AS (
  SELECT {function: s.function, file: s.file, line: s.line} AS key, o.duration_ns AS value, 1 AS n
  FROM gpu_ops o
  LEFT JOIN stored.api_calls c ON c.id = o.api_call_id
  LEFT JOIN stack_sites s USING (stack_id))
SELECT * EXCLUDE (key), key.function AS "Function", key.file || ':' || key.line AS "Location"
FROM time_summary('samples')
