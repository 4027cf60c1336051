-- NVTX ranges
FROM range_summary(NULL::VARCHAR[])
