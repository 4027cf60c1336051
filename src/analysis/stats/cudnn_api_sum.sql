-- cuDNN calls
FROM call_summary(['cudnn'])
