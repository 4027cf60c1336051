-- CUDA kernels, by grid and block
WITH by_shape AS (FROM kernel_spreads(true))
SELECT * EXCLUDE (key), key.grid AS "GridXYZ", key.block AS "BlockXYZ", key.name AS "Name"
FROM time_columns('by_shape')
