-- Every kernel with its launch call and its time in the queue
SELECT call_start_ns AS "API Start (ns)", call_ns AS "API Dur (ns)",
       queue_start_ns AS "Queue Start (ns)", queue_ns AS "Queue Dur (ns)",
       start_ns AS "Kernel Start (ns)", duration_ns AS "Kernel Dur (ns)",
       total_ns AS "Total Dur (ns)", pid AS "PID", tid AS "TID", device AS "DevId",
       call_name AS "API Function", grid AS "GridXYZ", block AS "BlockXYZ", name AS "Kernel Name"
FROM kernel_launches() WHERE in_slice(call_start_ns) ORDER BY call_start_ns, start_ns
