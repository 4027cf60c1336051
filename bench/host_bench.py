"""What OS calls, sampling and stacks cost, on calls to libc and on torch_step.py.

The PyTorch part needs a GPU, and torch, transformers and triton in the Python that --python names.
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


def percent_over(name: str, base: str, measure: str, mean: Mean) -> float:
    return 100 * (mean(name, measure) - mean(base, measure)) / mean("bare", measure)


def bench_libc(folder: Path, copies: int, rounds: int) -> None:
    program = PROGRAMS / "libc_turns"
    variants = {
        "bare": Variant([program]),
        "osrt": Variant([*PROFILE, "-s", "none", program]),
        "default": Variant([*PROFILE, program]),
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
    print("CPU time that sampling adds to computing, %")
    for name in ("default", "timer"):
        show(turns, name, functools.partial(percent_over, name, "bare", "compute"), None)


def bench_torch(folder: Path, python: str, copies: int, rounds: int, parts: str) -> None:
    program: Command = [python, ROOT / "bench/host/pinned_turns.py"]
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
        variants["proton"] = Variant([*program, "proton"])
        variants["proton-python"] = Variant([*program, "proton-python"])
    if "extras" in parts:
        variants |= {
            flag: Variant([*PROFILE, flag, *program])
            for flag in (
                "--cudabacktrace=all",
                "--python-sampling",
                "--pytorch",
                "--sampling-frequency=250",
            )
        }
    turns = take_turns(variants, copies, rounds, folder)

    def over(name: str, base: str, most: float | None = None) -> None:
        formula = functools.partial(percent_over, name, base, "step")
        show(turns, f"{name} over {base}, points", formula, most)

    def share_of_proton(mean: Mean) -> float:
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
        show(turns, "added by Python stacks, over added by Proton's", share_of_proton, 0.5)
    for name in variants:
        if name.startswith("--"):
            over(name, "default")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench host", description=__doc__)
    parser.add_argument("--parts", default="libc,torch,python", help="also: split, extras")
    parser.add_argument("--copies", type=int, default=3, help="processes of each variant")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--python", default="python3")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        if "libc" in options.parts:
            bench_libc(Path(scratch), options.copies, options.rounds)
        if "torch" in options.parts and not has_gpu():
            print("torch_step.py skipped: no GPU")
        elif "torch" in options.parts:
            bench_torch(
                Path(scratch), options.python, options.copies, options.rounds, options.parts
            )
