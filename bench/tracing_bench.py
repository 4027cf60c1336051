"""What tracing with -t cuda,nvtx costs, beside the floor, Proton and torch.profiler. Needs a GPU.

The PyTorch part needs torch, transformers and triton in the Python that --python names.
"""

import argparse
import functools
import json
import subprocess
import tempfile
import time
from pathlib import Path

from paired import (
    PROGRAMS,
    ROOT,
    WARPGLASS,
    Command,
    Mean,
    Turns,
    Variant,
    added,
    has_gpu,
    show,
    take_turns,
)

PROFILE: Command = [WARPGLASS, "profile", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw", "none"]


def tracers(program: Command) -> dict[str, Variant]:
    def floor(letters: str) -> Variant:
        return Variant(
            program,
            {
                "CUDA_INJECTION64_PATH": str(PROGRAMS / "libfloor.so"),
                # Otherwise the floor would bind to the CUPTI that PyTorch brings.
                "LD_PRELOAD": str(WARPGLASS.parent.parent / "lib/warpglass/libcupti.so.13"),
                "FLOOR": letters,
            },
        )

    return {
        "bare": Variant(program),
        "floor": floor("kl"),
        "matched": floor("klm"),
        "warpglass": Variant([*PROFILE, *program]),
        "before-window": Variant([*PROFILE, "--delay", "10000", *program]),
        "after-window": Variant([*PROFILE, "-c", "nvtx", "-p", "warm-up", *program]),
    }


def show_added(turns: Turns, measure: str, unit: str) -> None:
    show(turns, f"bare, {unit}", lambda mean: mean("bare", measure), None)
    for name in list(turns)[1:]:
        show(turns, f"added by {name}, {unit}", functools.partial(added, name, measure), None)


def show_ratio(turns: Turns, measure: str, other: str, most: float) -> None:
    show(
        turns,
        f"added by warpglass, over added by {other}",
        lambda mean: added("warpglass", measure, mean) / added(other, measure, mean),
        most,
    )


def show_outside_window(turns: Turns, measure: str) -> None:
    def percent(name: str, mean: Mean) -> float:
        return 100 * added(name, measure, mean) / mean("bare", measure)

    for name in ("before-window", "after-window"):
        show(turns, f"slowdown {name}, %", functools.partial(percent, name), 2)


def bench_storm(folder: Path, copies: int, rounds: int) -> None:
    turns = take_turns(tracers([PROGRAMS / "storm_turns"]), copies, rounds, folder)
    for measure, title in (("launch", "A launch"), ("node", "A graph node")):
        print(title)
        show_added(turns, measure, "ns")
        show_ratio(turns, measure, "matched", 1.1)
        show_ratio(turns, measure, "floor", 1.25)
        show_outside_window(turns, measure)
    print("Other costs")
    show(turns, "an NVTX push and pop, ns", lambda mean: mean("warpglass", "range"), 100)
    show(turns, "added to an untraced call, ns", functools.partial(added, "warpglass", "call"), 10)
    show(turns, "  the same by the floor", functools.partial(added, "floor", "call"), None)


def bench_memory(folder: Path, rounds: int) -> None:
    variants = tracers([PROGRAMS / "storm_turns"])
    turns = take_turns({name: variants[name] for name in ("bare", "warpglass")}, 1, rounds, folder)
    pairs = zip(turns["warpglass"][0], turns["bare"][0], strict=True)
    added_mb = [traced["mb"] - bare["mb"] for traced, bare in pairs]
    print(f"Memory added over {rounds} turns of 60,000 kernels, MB (at most 150)")
    print("  " + " ".join(f"{mb:.0f}" for mb in added_mb[:: rounds // 10]))


def bench_report(folder: Path, runs: int) -> None:
    print("launch_storm")
    script = f"'{ROOT}/build/examples/launch_storm' >&2; date +%s.%N"
    count = "SELECT (SELECT count(*) FROM gpu_ops) + (SELECT count(*) FROM api_calls)"
    count += " + (SELECT count(*) FROM ranges) AS events"
    report = folder / "storm.warpglass"
    for _ in range(runs):
        run = [*PROFILE, "-f", "true", "-o", report, "sh", "-c", script]
        exited = float(subprocess.check_output(run, stderr=subprocess.DEVNULL))
        done, written = time.time() - exited, report.stat().st_mtime - exited
        answer = subprocess.check_output([WARPGLASS, "query", "-f", "json", report, count])
        events = json.loads(answer)[0]["events"]
        print(
            f"  {events} events, {report.stat().st_size / events:.1f} bytes each (at most 12); "
            f"exit to report {written:.2f} s (at most 1), to summary {done:.2f} s"
        )


def bench_blocks(folder: Path) -> None:
    program, report = PROGRAMS / "many_blocks", folder / "blocks.warpglass"
    lines = subprocess.check_output([program], text=True).splitlines()
    by_events = {name: float(ns) for name, ns in map(str.split, lines)}
    subprocess.run([*PROFILE, "-o", report, program], check=True, capture_output=True)
    medians = "SELECT short_name, median(recorded_duration_ns) AS recorded,"
    medians += " median(duration_ns) AS reported FROM kernels GROUP BY 1"
    answer = subprocess.check_output([WARPGLASS, "query", "-f", "json", report, medians])
    traced = {row["short_name"]: row for row in json.loads(answer)}
    # Events also count the pause between two kernels, which a kernel of one thread shows.
    pause_ns = by_events.pop("nothing") - traced["nothing"]["recorded"]
    print(f"Kernels of many blocks, us. Bare is by events, less a pause of {pause_ns / 1e3:.2f}")
    print(f"  {'':16}{'bare':>9}{'recorded':>10}{'error':>8}{'reported':>10}{'error':>8} (3%)")
    for name, events_ns in by_events.items():
        bare_ns = events_ns - pause_ns
        times = (traced[name]["recorded"], traced[name]["reported"])
        cells = "".join(f"{ns / 1e3:10.1f}{ns / bare_ns - 1:+8.1%}" for ns in times)
        verdict = "met" if abs(times[1] / bare_ns - 1) <= 0.03 else "missed"
        print(f"  {name:16}{bare_ns / 1e3:9.1f}{cells} {verdict}")


def bench_torch(folder: Path, python: str, copies: int, rounds: int) -> None:
    program: Command = [python, ROOT / "bench/tracing/torch_turns.py"]
    variants = tracers(program)
    variants |= {name: Variant([*program, name]) for name in ("proton", "torch.profiler")}
    turns = take_turns(variants, copies, rounds, folder)
    print("torch_step.py")
    show_added(turns, "step", "ms")
    show_ratio(turns, "step", "proton", 1)
    show_ratio(turns, "step", "torch.profiler", 1 / 3)
    show_outside_window(turns, "step")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench tracing", description=__doc__)
    parser.add_argument("--parts", default="storm,memory,report,blocks,torch")
    parser.add_argument("--copies", type=int, default=4, help="processes of each variant")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--python", default="python3")
    options = parser.parse_args(arguments)
    if not has_gpu():
        print("skipped: no GPU")
        return
    with tempfile.TemporaryDirectory() as scratch:
        if "storm" in options.parts:
            bench_storm(Path(scratch), options.copies, options.rounds)
        if "memory" in options.parts:
            bench_memory(Path(scratch), rounds=40)
        if "report" in options.parts:
            bench_report(Path(scratch), runs=3)
        if "blocks" in options.parts:
            bench_blocks(Path(scratch))
        if "torch" in options.parts:
            bench_torch(Path(scratch), options.python, options.copies, options.rounds)
