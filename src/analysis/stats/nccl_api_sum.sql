-- NCCL calls
FROM call_summary(['nccl'])
