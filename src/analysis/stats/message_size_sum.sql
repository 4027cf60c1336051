-- Sizes of NCCL's and MPI's messages
WITH samples AS (
  SELECT name AS key, bytes AS value, 1 AS n
  FROM api_calls WHERE domain IN ('nccl', 'mpi') AND timed(run_id))
SELECT total AS "Total (byte)", count AS "Count", avg AS "Avg (byte)", med AS "Med (byte)",
       min AS "Min (byte)", max AS "Max (byte)", stddev AS "StdDev (byte)", key AS "Name"
FROM distribution('samples') ORDER BY total DESC, key
