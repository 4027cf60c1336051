"""Profiles 20 kernels itself, between others, and prints how many it saw.

usage: own_profiler.py torch|torch-first|proton|jax
With `torch-first`, the profiler starts before CUDA does.
"""

import gzip
import json
import re
import sys
from pathlib import Path

KERNELS = 20


def repeat(work):
    for _ in range(KERNELS):
        work()


def with_torch(is_first):
    import torch

    if not is_first:
        repeat(torch.ones(512, device="cuda").sin)
    with torch.profiler.profile() as own:
        repeat(torch.ones(512, device="cuda").sin)
        torch.cuda.synchronize()
    repeat(torch.ones(512, device="cuda").sin)
    on_gpu = (event for event in own.events() if event.device_type.name == "CUDA")
    return sum("sin" in event.name and event.device_time > 0 for event in on_gpu)


def with_proton():
    import torch
    from triton import profiler

    values = torch.ones(512, device="cuda")
    repeat(values.sin)
    profiler.start("own")
    repeat(values.sin)
    torch.cuda.synchronize()
    profiler.finalize()
    repeat(values.sin)
    return sum(map(int, re.findall(r'"count":\s*(\d+)', Path("own.hatchet").read_text())))


def with_jax():
    import jax

    values = jax.numpy.ones(512)
    sine = jax.jit(jax.numpy.sin)
    repeat(lambda: sine(values).block_until_ready())
    with jax.profiler.trace("own", create_perfetto_trace=True):
        repeat(lambda: sine(values).block_until_ready())
    repeat(lambda: sine(values).block_until_ready())
    trace = next(Path("own").rglob("perfetto_trace.json.gz"))
    events = json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
    gpus = {event["pid"] for event in events if "GPU" in str(event.get("args", {}).get("name"))}
    return sum(event.get("pid") in gpus and event.get("ph") == "X" for event in events)


which = sys.argv[1]
others = {"proton": with_proton, "jax": with_jax}
print(others[which]() if which in others else with_torch(which == "torch-first"))
