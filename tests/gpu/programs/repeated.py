"""Repeats library kernels for some seconds, in a range that is named like the argument.

`shapes-eager` and `shapes-graph` multiply with one kernel and grid: one deep product in a step, and
twelve shallow ones.
"""

import sys
import time
from pathlib import Path

import torch

name = sys.argv[1]
if name == "attention":
    sys.path.append(str(Path(__file__).parent.parent / "counters"))
    from libraries import attend as step
elif name == "product":
    large = torch.randn(8192, 8192, device="cuda").bfloat16()

    def step():
        return large @ large
else:
    deep, shallow = (torch.randn(4096, depth, device="cuda").bfloat16() for depth in (16384, 1024))

    def step():
        return [factor @ factor.T for factor in [deep] + [shallow] * 12]


step()
if name == "shapes-graph":
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    step = graph.replay
with torch.cuda.nvtx.range(name):
    end = time.monotonic() + 6
    while time.monotonic() < end:
        for _ in range(10):
            step()
        torch.cuda.synchronize()
