"""The step of examples/torch_step.py in turns so short that a machine's changing speed falls on all
variants alike. Once warm, every copy keeps to the same two cores.
"""

import json
import os
import runpy
import statistics
import sys
from pathlib import Path

STEPS_A_TURN = 2

example = runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples/torch_step.py"))
example["warm_up"]()
cores = sorted(os.sched_getaffinity(0))[-3::2]
for thread in os.listdir("/proc/self/task"):
    os.sched_setaffinity(int(thread), cores)
print("ready", flush=True)
for _ in sys.stdin:
    # The first step after a pause runs on cold caches.
    times = [example["step"]() for _ in range(STEPS_A_TURN + 1)][1:]
    print(json.dumps({"step": statistics.fmean(times) * 1e3}), flush=True)
os._exit(0)
