-- NVTX start/end ranges
SELECT * EXCLUDE ("Style") FROM range_summary(['StartEnd'])
