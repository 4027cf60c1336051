"""What sessions, PM sampling and the flight recorder cost a running program.

Without a GPU there is only `flight`, on an NVTX program. `torch` needs torch and transformers.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from paired import PROGRAMS, ROOT, WARPGLASS, Command, Turns, estimate, has_gpu, read_until

TORCH_LOOP = [sys.executable, str(ROOT / "bench/live/short_turns.py")]
LIVE = ROOT / "build/tests/gpu/live"
COPIES = 4
TURNS_A_BLOCK = 8

Program = subprocess.Popen[str]


def launch(*command: str | Path) -> Program:
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)


def finish(programs: list[Program]) -> None:
    for program in programs:
        assert program.stdin is not None
        program.stdin.close()
    for program in programs:
        program.wait()


def answer_of(*arguments: str | Path) -> str:
    command = [WARPGLASS, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def turn(program: Program) -> dict[str, float]:
    print(file=program.stdin, flush=True)
    measures: dict[str, float] = json.loads(read_until(program, "{"))
    return measures


def show_cost(title: str, turns: Turns, name: str, measure: str, most: float) -> None:
    cost = estimate(turns, lambda mean: 100 * (mean(name, measure) / mean("bare", measure) - 1))
    print(f"{title}: {cost:+.1f} %, at most {most}: {cost.against(most)}", flush=True)


def show_samples(report: str) -> None:
    samples = """
        SELECT count(*) AS samples, (SELECT duration_ns / 1e9 FROM runs) AS seconds,
               (SELECT string_agg(count || ': ' || reason) FROM losses
                WHERE source = 'GPU metrics') AS lost
        FROM gpu_samples WHERE metric = 'dram_percent'"""
    print(" ", json.loads(answer_of("query", "--format", "json", report, samples))[0], flush=True)


def outside_windows(title: str, command: Command, measure: str, seconds: float) -> list[Program]:
    """Returns the bare copies, which still run."""
    programs = {"bare": [launch(*command) for _ in range(COPIES)]}
    for variant in ("before", "between"):
        programs[variant] = [
            launch(WARPGLASS, "profile", "-Y", "--session-new", f"{variant}{copy}", *command)
            for copy in range(COPIES)
        ]
    for copies in programs.values():
        for program in copies:
            read_until(program, "ready")
    for copy, program in enumerate(programs["between"]):
        answer_of("start", "--session", f"between{copy}")
        turn(program)
    finish([launch(WARPGLASS, "stop", "--session", f"between{copy}") for copy in range(COPIES)])
    turns: Turns = {variant: [[] for _ in range(COPIES)] for variant in programs}
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for copy in range(COPIES):
            for variant in random.sample(list(programs), len(programs)):
                turns[variant][copy].append(turn(programs[variant][copy]))
    show_cost(f"{title} before the first window", turns, "before", measure, 2)
    show_cost(f"{title} between windows", turns, "between", measure, 2)
    finish(programs["before"] + programs["between"])
    return programs["bare"]


def under_sampling(program: Program, seconds: float) -> None:
    """Samples count the whole GPU, so a recording of `cat` switches them on beside one program."""
    options = ["-Y", "--session-new", "pm", "--gpu-metrics-devices", "cuda-visible"]
    sampler = launch(WARPGLASS, "profile", *options, "sh", "-c", "echo ready; cat")
    read_until(sampler, "ready")

    def block() -> dict[str, float]:
        return {"step": sum(turn(program)["step"] for _ in range(TURNS_A_BLOCK))}

    turns: Turns = {"bare": [[]], "sampled": [[]]}
    report = ""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        turns["bare"][0].append(block())
        answer_of("start", "--session", "pm")
        turns["sampled"][0].append(block())
        report = answer_of("stop", "--session", "pm")
    finish([sampler])
    show_cost("A PyTorch step under PM sampling at 10 kHz", turns, "sampled", "step", 3)
    show_samples(report)


def rates() -> None:
    for hertz in ("5000", "10000", "20000", "50000"):
        options = ["--gpu-metrics-devices", "cuda-visible", "--gpu-metrics-frequency", hertz]
        answer_of("profile", "-o", hertz, *options, LIVE, "load", "2")
        print(f"PM samples at {hertz} Hz, on a busy GPU")
        show_samples(hertz)


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def flight(seconds: float) -> None:
    commands: dict[str, Command] = {"nvtx": [ROOT / "build/tests/record/live/serving", "busy"]}
    if has_gpu():
        commands = {mode: [LIVE, mode, str(seconds + 3), "10"] for mode in ("loop", "graphs")}
    keep = ["--keep-last", str(min(10, seconds / 10))]
    recorders = {
        name: launch(WARPGLASS, "profile", *keep, "--session-new", name, *command)
        for name, command in commands.items()
    }
    for recorder in recorders.values():
        read_until(recorder, "ready")
    pids = {row["name"]: row["pid"] for row in json.loads(answer_of("sessions", "-f", "json"))}
    print(*keep, "\nprogram  seconds  recorder MB  program MB  disk KB")
    for step in range(1, 11):
        time.sleep(seconds / 10)
        disk = sum(file.stat().st_size for file in Path().rglob("*") if file.is_file())
        for name, recorder in recorders.items():
            print(
                f"{name:7}  {step * seconds / 10:7g}  {resident_megabytes(recorder.pid):11.1f}  "
                f"{resident_megabytes(pids[name]):10.1f}  {disk / 1e3:7.0f}",
                flush=True,
            )
    kept = "SELECT duration_ns, (SELECT count(*) FROM ranges) AS ranges, "
    kept += "(SELECT count(*) FROM kernels) AS kernels FROM runs"
    for name in recorders:
        print(answer_of("query", answer_of("stop", "--session", name), kept), flush=True)
    finish(list(recorders.values()))


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench live", description=__doc__)
    parser.add_argument("--parts", default="flight,rates,storm,torch")
    parser.add_argument("--seconds", type=float, default=30, help="of turns, for each comparison")
    parser.add_argument("--flight-seconds", type=float, default=300)
    options = parser.parse_args(arguments)
    parts = options.parts if has_gpu() else {"flight"} & set(options.parts.split(","))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(
            TMPDIR=folder, WARPGLASS_SESSIONS=f"{folder}/sessions", PYTHONHASHSEED="0"
        )
        if "flight" in parts:
            flight(options.flight_seconds)
        if "rates" in parts:
            rates()
        if "storm" in parts:
            storm = [PROGRAMS / "storm_turns"]
            finish(outside_windows("An empty launch", storm, "launch", options.seconds / 5))
        if "torch" in parts:
            bare = outside_windows("A PyTorch step", TORCH_LOOP, "step", options.seconds)
            under_sampling(bare[0], options.seconds)
            finish(bare)
        os.chdir(ROOT)
    if not has_gpu():
        print("the other parts were skipped: no GPU")
