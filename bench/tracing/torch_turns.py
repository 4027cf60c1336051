"""The step of examples/torch_step.py, a turn at a time, as bench/paired.py drives it.

usage: torch_turns.py [torch.profiler|torch.profiler-full|proton|proton-python]
       torch_turns.py switched LIBRARY    (of watch_switch.cpp, under `warpglass watch`)
"""

import ctypes
import json
import os
import random
import runpy
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

STEPS_A_TURN = 8
PAIRS_A_TURN = 16


def plain_turn(step: Callable[[], float]) -> dict[str, object]:
    return {"step": statistics.fmean(step() for _ in range(STEPS_A_TURN)) * 1e3}


def switched_turn(step: Callable[[], float]) -> dict[str, object]:
    switch_watching = ctypes.CDLL(sys.argv[2]).switch_watching
    times: dict[bool, list[float]] = {True: [], False: []}
    for _ in range(PAIRS_A_TURN):
        for is_on in random.sample(list(times), 2):
            switch_watching(is_on)
            times[is_on].append(step() * 1e3)
    return {"on": times[True], "off": times[False], "strays": switch_watching(True)}


def main(profiler: str) -> None:
    example = runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples/torch_step.py"))
    with example["torch"].cuda.nvtx.range("warm-up"):
        example["warm_up"]()
    if profiler.startswith("proton"):
        import triton.profiler as proton

        proton.start(f"proton{os.getpid()}", context="python" if "python" in profiler else "shadow")
    elif profiler.startswith("torch.profiler"):
        is_full = profiler.endswith("full")
        running = example["torch"].profiler.profile(
            record_shapes=is_full, with_stack=is_full, profile_memory=is_full
        )
        running.start()
    example["step"]()
    take_turn = switched_turn if profiler == "switched" else plain_turn
    print("ready", flush=True)
    for _ in sys.stdin:
        # The first step after a pause runs on cold caches.
        example["step"]()
        print(json.dumps(take_turn(example["step"])), flush=True)
    # What the other profilers do at exit is not measured, and is slow.
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "")
