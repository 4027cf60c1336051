-- CUDA kernels
WITH by_name AS (FROM kernel_spreads(false))
SELECT * EXCLUDE (key), key.name AS "Name" FROM time_columns('by_name')
