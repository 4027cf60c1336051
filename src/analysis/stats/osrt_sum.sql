-- OS calls
FROM call_summary(['os'])
