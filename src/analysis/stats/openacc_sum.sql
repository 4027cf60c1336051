-- OpenACC regions
SELECT * RENAME ("Num Calls" AS "Count") FROM call_summary(['openacc'])
