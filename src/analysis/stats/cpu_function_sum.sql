-- CPU time by function, alone and with all that it calls
WITH stacks AS (
  SELECT stack_id, sum(weight_ns) AS time_ns FROM cpu_samples WHERE timed(run_id) GROUP BY stack_id
), frames AS (
  -- Time in the kernel counts for the function that went there.
  SELECT stack_id, function, module, CASE WHEN is_python THEN file END AS file,
         depth = min(depth) OVER (PARTITION BY stack_id) AS is_innermost
  FROM stack_frames WHERE function <> '[kernel]'
), functions AS (
  SELECT function, module, file, sum(time_ns * is_innermost::INTEGER)::BIGINT AS self_ns,
         sum(time_ns)::BIGINT AS total_ns
  FROM (SELECT stack_id, function, module, file, bool_or(is_innermost) AS is_innermost
        FROM frames GROUP BY ALL)
  JOIN stacks USING (stack_id) GROUP BY ALL
)
SELECT round(100 * self_ns / all_ns, 1) AS "Self (%)", self_ns AS "Self Time (ns)",
       round(100 * total_ns / all_ns, 1) AS "Total (%)", total_ns AS "Total Time (ns)",
       coalesce(parse_filename(file), module) AS "Module", function AS "Function"
FROM functions, (SELECT sum(time_ns) AS all_ns FROM stacks)
ORDER BY self_ns DESC, total_ns DESC, function
