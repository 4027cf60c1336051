-- CUDA kernels, by grid and block
WITH samples AS (SELECT {name: name, grid: grid, block: block} AS key, value, n FROM kernel_durations())
SELECT * EXCLUDE (key), key.grid AS "GridXYZ", key.block AS "BlockXYZ", key.name AS "Name"
FROM time_summary('samples')
