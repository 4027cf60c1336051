"""How true the step time of diagnose is, and what it costs a long job. Needs a GPU.

usage: ./dev bench diagnose [--parts steps,long] [--loops LOOP,...] [--long-steps N] [--keep FOLDER]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from paired import PROGRAMS, ROOT, WARPGLASS, Command, has_gpu

BARE_S = "1"
DIAGNOSED_S = "4"


def loop_command(name: str) -> Command:
    script = ROOT / "bench" / "diagnose" / "loops.py"
    return [PROGRAMS / "heat"] if name == "heat" else [sys.executable, script, name]


def steps(folder: Path, names: list[str]) -> None:
    print("| Loop | Bare, before and after | Traced | Reported | Error |\n|---|---|---|---|---|")
    for name in names:
        command = loop_command(name)
        before = float(subprocess.check_output([*command, BARE_S]))
        diagnose: Command = [
            WARPGLASS,
            "diagnose",
            "-f",
            "true",
            "-o",
            folder / name,
            "-w",
            "false",
        ]
        run: Command = [*diagnose, "--format", "json", *command, DIAGNOSED_S]
        found = json.loads(subprocess.run(run, capture_output=True, check=True).stdout)
        after = float(subprocess.check_output([*command, BARE_S]))
        traced = found["steps"]["median_ns"] / 1e6
        reported = (found["step_ns"] or float("nan")) / 1e6
        error = reported / statistics.mean((before, after)) - 1
        times = f"{before:.3f}, {after:.3f} | {traced:.3f} | {reported:.3f}"
        print(f"| `{name}` | {times} | {error:+.1%} |", flush=True)


def timed(name: str, command: Command, steps: int) -> float:
    start = time.perf_counter()
    env = {**os.environ, "STEPS": str(steps)}
    with subprocess.Popen(
        command, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as job:
        for line in job.stdout or ():
            if line.startswith(("step ms", "A step takes", "Look closer", "Note: The loop")):
                print(
                    f"{name}, after {time.perf_counter() - start:.1f} s: {line}", end="", flush=True
                )
    return time.perf_counter() - start


def long_job(folder: Path, steps: int, shares_gpu: bool) -> None:
    """The two run side by side, since a shared host's pace drifts by more than the cost."""
    command: Command = [sys.executable, ROOT / "examples" / "torch_step.py"]
    options = ["-f", "true", *(["--share-gpu"] if shares_gpu else [])]
    diagnose: Command = [WARPGLASS, "diagnose", *options, "-o", folder / "long", *command]
    with ThreadPoolExecutor() as pool:
        bare_s, diagnosed_s = pool.map(
            timed, ("bare", "diagnose"), (command, diagnose), [steps] * 2
        )
    print(
        f"bare {bare_s:.1f} s; under diagnose {diagnosed_s:.1f} s "
        f"({diagnosed_s / bare_s - 1:+.1%}); "
        f"report {(folder / 'long.warpglass').stat().st_size / 1e6:.1f} MB"
    )


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench diagnose")
    parser.add_argument("--parts", default="steps,long")
    parser.add_argument(
        "--loops", default="resnet,encoder,graphed,jax_descent,cupy_waves,recurrent,heat"
    )
    parser.add_argument("--long-steps", type=int, default=4500)
    parser.add_argument("--share-gpu", action="store_true", help="take counters in `long`")
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args(arguments)
    if not has_gpu():
        print("diagnose: skipped, since there is no NVIDIA GPU")
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        if "steps" in options.parts:
            steps(folder, options.loops.split(","))
        if "long" in options.parts:
            long_job(folder, options.long_steps, options.share_gpu)
