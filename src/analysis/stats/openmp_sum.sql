-- OpenMP regions, which only an imported file can have
SELECT * RENAME ("Num Calls" AS "Count") FROM call_summary(['openmp'])
