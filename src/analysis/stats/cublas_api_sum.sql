-- cuBLAS calls
FROM call_summary(['cublas'])
