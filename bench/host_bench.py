"""What OS calls, sampling and stacks cost, on calls to libc, on CPU loops and on torch_step.py.

The loops need torch in the Python that --python names. torch_step.py also needs transformers and
triton there, and a GPU.
"""

import argparse
import functools
import tempfile
from pathlib import Path

from paired import (
    PROGRAMS,
    ROOT,
    WARPGLASS,
    Command,
    Mean,
    Variant,
    added,
    has_gpu,
    show,
    take_turns,
)

PROFILE: Command = [WARPGLASS, "profile"]
GPU_ONLY: Command = [*PROFILE, "-t", "cuda,nvtx", "-s", "none"]
FULL_RATE = "--sampling-frequency=1000"
# By then the default has sampled torch_step.py enough, and its rate has fallen.
SETTLING_TURNS = 8


def pinned_step(python: str) -> Command:
    return [python, ROOT / "bench/host/pinned_turns.py"]


def percent_over(name: str, base: str, measure: str, mean: Mean) -> float:
    return 100 * (mean(name, measure) - mean(base, measure)) / mean("bare", measure)


def bench_libc(folder: Path, copies: int, rounds: int) -> None:
    program = PROGRAMS / "libc_turns"
    variants = {
        "bare": Variant([program]),
        "osrt": Variant([*PROFILE, "-s", "none", program]),
        "perf": Variant([*PROFILE, FULL_RATE, program]),
        "timer": Variant([*PROFILE, "--sampler=timer", program]),
    }
    turns = take_turns(variants, copies, rounds, folder)
    print("CPU time that -t osrt adds, 30 frames deep, ns")
    for measure, title, most in (
        ("lock", "uncontended lock and unlock", 10),
        ("malloc", "small malloc and free", None),
        ("short", "a call under the threshold", None),
        ("long", "a recorded call, with its stack", None),
    ):
        show(turns, title, functools.partial(added, "osrt", measure), most)
    print("CPU time that sampling at 1 kHz adds to computing, %")
    for name in ("perf", "timer"):
        show(turns, name, functools.partial(percent_over, name, "bare", "compute"), None)


def bench_loops(folder: Path, python: str, copies: int, rounds: int) -> None:
    program: Command = [python, ROOT / "bench/host/cpu_turns.py"]
    variants = {
        "bare": Variant(program),
        "OS calls": Variant([*PROFILE, "-s", "none", *program]),
        "thread states": Variant([*GPU_ONLY, "--cpuctxsw=process-tree", *program]),
        FULL_RATE: Variant([*PROFILE, FULL_RATE, *program]),
        "default": Variant([*PROFILE, *program]),
    }
    turns = take_turns(variants, copies, rounds, folder)

    def saved(loop: str, mean: Mean) -> float:
        return percent_over(FULL_RATE, "default", loop, mean)

    for loop in ("operators", "switching", "computing"):
        print(f"CPU time added to the loop '{loop}', %")
        for name in list(variants)[1:]:
            show(turns, name, functools.partial(percent_over, name, "bare", loop), None)
        show(turns, "saved by the default", functools.partial(saved, loop), None)


def bench_torch(folder: Path, python: str, copies: int, rounds: int, parts: str) -> None:
    program = pinned_step(python)
    variants = {
        "bare": Variant(program),
        "gpu-only": Variant([*GPU_ONLY, *program]),
        "default": Variant([*PROFILE, *program]),
    }
    if "split" in parts:
        variants["osrt"] = Variant([*PROFILE, "-s", "none", *program])
        variants["samples"] = Variant([*PROFILE, "-t", "cuda,nvtx", *program])
    if "python" in parts:
        variants["python-stacks"] = Variant([*GPU_ONLY, "--python-backtrace=cuda", *program])
        variants["proton-python"] = Variant([*program, "proton-python"])
    if "python" in parts or "proton" in parts:
        variants["proton"] = Variant([*program, "proton"])
    if "extras" in parts:
        variants |= {
            flag: Variant([*PROFILE, flag, *program])
            for flag in (
                "--cudabacktrace=all",
                "--python-sampling",
                "--pytorch",
                "--sampling-frequency=250",
                FULL_RATE,
            )
        }
    for name, variant in variants.items():
        if name in ("default", "samples") or name.startswith("--"):
            variant.settling_turns = SETTLING_TURNS
    turns = take_turns(variants, copies, rounds, folder)

    def over(name: str, base: str, most: float | None = None) -> None:
        formula = functools.partial(percent_over, name, base, "step")
        show(turns, f"{name} over {base}, points", formula, most)

    def share_of_proton(name: str, mean: Mean) -> float:
        return added(name, "step", mean) / added("proton", "step", mean)

    def share_of_proton_stacks(mean: Mean) -> float:
        ours = mean("python-stacks", "step") - mean("gpu-only", "step")
        return ours / (mean("proton-python", "step") - mean("proton", "step"))

    print("torch_step.py")
    show(turns, "bare, ms", lambda mean: mean("bare", "step"), None)
    over("gpu-only", "bare")
    over("default", "gpu-only", 3)
    if "split" in parts:
        over("osrt", "gpu-only")
        over("samples", "gpu-only")
    if "python" in parts:
        over("python-stacks", "gpu-only")
        over("proton-python", "proton")
        show(turns, "added by Python stacks, over added by Proton's", share_of_proton_stacks, 0.5)
    if "proton" in parts:
        over("default", "bare")
        over("proton", "bare")
        for name, most in (("gpu-only", None), ("default", 0.75)):
            share = functools.partial(share_of_proton, name)
            show(turns, f"added by {name}, over added by Proton", share, most)
    for name in variants:
        if name.startswith("--"):
            over(name, "default")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench host", description=__doc__)
    parser.add_argument(
        "--parts", default="libc,loops,torch,python,proton", help="also: split, extras"
    )
    parser.add_argument("--copies", type=int, default=3, help="processes of each variant")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--python", default="python3")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        if "libc" in options.parts:
            bench_libc(Path(scratch), options.copies, options.rounds)
        if "loops" in options.parts:
            bench_loops(Path(scratch), options.python, options.copies, options.rounds)
        if "torch" not in options.parts and "proton" not in options.parts:
            return
        if has_gpu():
            bench_torch(
                Path(scratch), options.python, options.copies, options.rounds, options.parts
            )
        else:
            print("torch_step.py skipped: no GPU")
