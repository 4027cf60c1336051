"""100 additions before torch.profiler runs, 100 under it and 100 after. usage: rival.py early|late

`early` starts torch.profiler before CUDA, and so leaves out the first hundred. Prints the sum, and
how many of the additions torch.profiler saw.
"""

import sys

import torch


def add(x):
    x = torch.zeros(1, device="cuda") if x is None else x
    for _ in range(100):
        x += 1
    torch.cuda.synchronize()
    return x


x = add(None) if sys.argv[1] == "late" else None
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
    x = add(x)
seen = sum("Functor" in event.name and "add" in event.name for event in profiler.events())
print(int(add(x).item()), seen)
