"""What `watch` costs, how right its times are, and whether its memory stays flat.

Without a GPU, `launch` and `memory` run on the tests' stand-in driver, whose events cost nothing,
and the rest is skipped. `torch`, `torch-inside` and `remains` need torch and transformers in the
Python that --python names.

`launch` and `torch` compare processes, which differ by more than `watch` costs. The `-inside` parts
turn watching on and off in one process. bench/tracing/watch_switch.cpp says what they leave out.
"""

import argparse
import functools
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from paired import (
    PROGRAMS,
    ROOT,
    WARPGLASS,
    Command,
    Mean,
    Turn,
    Variant,
    added,
    has_gpu,
    read_until,
    show,
    take_turns,
)

STEADY = ROOT / "build/tests/gpu/steady"
STAND_IN: Command = [ROOT / "build/tests/record/watch/watched", "lookup"]
SWITCH = PROGRAMS / "libwatch_switch.so"
LAUNCHES_A_TURN = 20_000
# No real driver takes more than a launch a microsecond.
STAND_IN_PAUSE_S = LAUNCHES_A_TURN * 1e-6
TOP_SHARE = 0.8
WATCH: Command = [WARPGLASS, "watch"]


def storm(*arguments: str) -> Command:
    return [PROGRAMS / "storm_turns", *arguments] if has_gpu() else STAND_IN


def pair(program: Command) -> dict[str, Variant]:
    return {"bare": Variant(program), "watch": Variant([*WATCH, *program])}


def percent(name: str, measure: str, mean: Mean) -> float:
    return 100 * added(name, measure, mean) / mean("bare", measure)


def query(report: Path, sql: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = json.loads(
        subprocess.check_output([WARPGLASS, "query", "-f", "json", report, sql])
    )
    return rows


def record(command: str, report: Path, *program: str | Path) -> Path:
    subprocess.run([WARPGLASS, command, "-o", report, *program], check=True, capture_output=True)
    return report


def bench_launch(folder: Path, copies: int, rounds: int) -> None:
    print("A launch" if has_gpu() else "A launch, on the stand-in driver")
    turns = take_turns(pair(storm()), copies, rounds, folder)
    show(turns, "bare, ns", lambda mean: mean("bare", "launch"), None)
    show(turns, "added by watch, ns", functools.partial(added, "watch", "launch"), 150)


def summarize_pairs(turn: dict[str, Any]) -> Turn:
    """The middle half is spared the host's pauses, and still moves with costs below the noise."""
    gains = sorted(on - off for on, off in zip(turn["on"], turn["off"], strict=True))
    quarter = len(gains) // 4
    return {
        "off": statistics.fmean(turn["off"]),
        "the middle half": statistics.fmean(gains[quarter : len(gains) - quarter]),
        "all": statistics.fmean(gains),
        "strays": turn["strays"],
    }


def bench_inside(title: str, program: Command, unit: str, most: float, *how: Any) -> None:
    print(f"{title}, with watching on and off in one process")
    copies = take_turns({"watch": Variant([*WATCH, *program, SWITCH])}, *how)["watch"]
    turns = {"watch": [[summarize_pairs(turn) for turn in copy] for copy in copies]}

    def gain(pairs: str, mean: Mean) -> float:
        return mean("watch", pairs) * (100 / mean("watch", "off") if unit == "%" else 1)

    show(turns, "off", lambda mean: mean("watch", "off"), None)
    for pairs in ("the middle half", "all"):
        show(turns, f"added in {pairs} of the pairs, {unit}", functools.partial(gain, pairs), most)
    if any(turn["strays"] for copy in copies for turn in copy):
        print("  Too low: launches still passed through the shim while watching was off.")


def resident_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1000


def bench_memory(folder: Path, launches: int) -> None:
    pipe = subprocess.PIPE
    command = [*WATCH, "-o", folder / "memory", "--session-new", "memory", *storm("launches")]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as recorder:
        read_until(recorder, "ready")
        sessions = json.loads(subprocess.check_output([WARPGLASS, "sessions", "-f", "json"]))
        pid = next(session["pid"] for session in sessions if session["name"] == "memory")
        readings = []
        for _ in range(10):
            for _ in range(launches // LAUNCHES_A_TURN // 10):
                print(file=recorder.stdin, flush=True)
                read_until(recorder, "{")
                time.sleep(0 if has_gpu() else STAND_IN_PAUSE_S)
            readings.append((resident_mb(pid), resident_mb(recorder.pid)))
        user, system = Path(f"/proc/{recorder.pid}/stat").read_text().split()[13:15]
        recorder.communicate()
    counted = query(folder / "memory.warpglass", "SELECT launches FROM watched_totals")[0]
    print(f"Resident MB after each tenth of {counted['launches']:,} launches that were counted")
    for name, sizes in zip(("program", "recorder"), zip(*readings, strict=True), strict=True):
        print(f"  {name:<10}" + " ".join(f"{size:.0f}" for size in sizes))
    busy_s = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
    print(f"The recorder's CPU time for a launch: {1e9 * busy_s / counted['launches']:.0f} ns")


def bench_step(title: str, program: Command, most: float, *how: Any) -> None:
    print(title)
    turns = take_turns(pair(program), *how)
    show(turns, "slowdown, %", functools.partial(percent, "watch", "step"), most)


def bench_remains(program: Command, *how: Any) -> None:
    # Each copy has its window while it warms up, and says "ready" only after that.
    script = """
        "$0" watch --session-new "w$$" "$@" | {
          read -r ready; "$0" start --session "w$$"; "$0" stop --session "w$$" >&2
          echo "$ready"; exec cat; }"""
    after: Command = ["sh", "-c", script, WARPGLASS, *program]
    print("A launch-bound step, after one window")
    turns = take_turns({"bare": Variant(program), "after": Variant(after)}, *how)
    show(turns, "slowdown, %", functools.partial(percent, "after", "step"), None)


def bench_kernels(folder: Path) -> None:
    full = record("profile", folder / "full.warpglass", "-t", "cuda", STEADY, "seconds", "2")
    watched = record("watch", folder / "watched.warpglass", STEADY, "seconds", "20")
    estimates = {row["short_name"]: row for row in query(watched, "FROM watched_kernels")}
    traced = """
        SELECT short_name, avg(duration_ns) AS mean_ns,
               sum(duration_ns) / sum(sum(duration_ns)) OVER () AS share
        FROM kernels GROUP BY 1 ORDER BY share DESC"""
    print(f"Errors against the full trace, in % (at most 10 within the first {TOP_SHARE:.0%})")
    covered = 0.0
    for kernel in query(full, traced):
        row = estimates[kernel["short_name"]]
        mean, low, high = (
            100 * (row[key] / kernel["mean_ns"] - 1) for key in ("mean_ns", "low_ns", "high_ns")
        )
        verdict = "" if covered >= TOP_SHARE else "met" if abs(mean) <= 10 else "missed"
        print(f"  {kernel['short_name']:<12}{mean:+.1f} ({low:+.1f} to {high:+.1f})  {verdict}")
        covered += kernel["share"]


def bench_alarms(folder: Path, seconds: int) -> None:
    report = record("watch", folder / "steady.warpglass", STEADY, "seconds", str(seconds))
    alarms = query(report, "SELECT text FROM alarms")
    (loop,) = query(report, "SELECT steps, median_ns, longest_ns FROM watched_totals")
    print(
        f"{loop['steps']:,} steps of {loop['median_ns'] / 1e6:.1f} ms, "
        f"the longest {loop['longest_ns'] / 1e6:.0f} ms"
    )
    print(f"Alarms in {seconds} s of a steady loop (none is the target): {len(alarms)}")
    for alarm in alarms:
        print(" ", alarm["text"])


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench watch", description=__doc__)
    parser.add_argument("--parts", help="by default, all")
    parser.add_argument("--copies", type=int, default=6, help="processes of each variant")
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--seconds", type=int, default=600, help="of the steady loop")
    parser.add_argument("--launches", type=int, default=50_000_000, help="for `memory`")
    parser.add_argument("--python", default="python3")
    options = parser.parse_args(arguments)
    torch: Command = [options.python, ROOT / "bench/tracing/torch_turns.py"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        how = (options.copies, options.rounds, folder)
        parts = {
            "launch": lambda: bench_launch(folder, options.copies, options.rounds),
            "launch-inside": lambda: bench_inside("A launch", storm(), "ns", 150, *how),
            "memory": lambda: bench_memory(folder, options.launches),
            "torch": lambda: bench_step("A launch-bound step", torch, 0.5, *how),
            "torch-inside": lambda: bench_inside(
                "A launch-bound step", [*torch, "switched"], "%", 0.5, *how
            ),
            "gpu": lambda: bench_step("A GPU-bound step", [STEADY, "turns"], 0.25, *how),
            "kernels": lambda: bench_kernels(folder),
            "remains": lambda: bench_remains(torch, *how),
            "alarms": lambda: bench_alarms(folder, options.seconds),
        }
        chosen = options.parts.split(",") if options.parts else list(parts)
        if unknown := set(chosen) - set(parts):
            parser.error(f"--parts takes {', '.join(parts)}, not {', '.join(unknown)}")
        for part in chosen:
            if has_gpu() or part in ("launch", "memory"):
                parts[part]()
            else:
                print(f"{part} skipped: no GPU")
