-- CUDA calls
FROM call_summary(['cuda', 'driver'])
