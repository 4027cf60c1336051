-- System calls, which only an imported file can have
FROM call_summary(['syscall'])
