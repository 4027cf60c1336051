-- NVTX push/pop ranges
SELECT * EXCLUDE ("Style") FROM range_summary(['PushPop'])
