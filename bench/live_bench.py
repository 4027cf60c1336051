"""What sessions, PM sampling and the flight recorder cost a running program.

usage: ./dev bench live [sessions] [sampling] [flight SECONDS]

`sessions` and `sampling` need a GPU and PyTorch. Without a GPU, `flight` runs an NVTX program.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from paired import Turns, estimate, has_gpu, read_until

ROOT = Path(__file__).resolve().parent.parent
WARPGLASS = os.environ.get("WARPGLASS", str(ROOT / "build/bin/warpglass"))
TORCH_LOOP = [sys.executable, str(ROOT / "bench/tracing/torch_turns.py")]
COPIES = 3
ROUNDS = 12

Program = subprocess.Popen[str]


def launch(*command: str) -> Program:
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)


def finish(programs: list[Program]) -> None:
    for program in programs:
        program.communicate()


def order(verb: str, session: str) -> str:
    command = [WARPGLASS, verb, "--session", session]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def turn(program: Program) -> dict[str, float]:
    print(file=program.stdin, flush=True)
    measures: dict[str, float] = json.loads(read_until(program, "{"))
    return measures


def report_cost(title: str, turns: Turns, name: str) -> None:
    cost = estimate(turns, lambda mean: 100 * (mean(name, "step") / mean("bare", "step") - 1))
    print(f"{title}: {cost:+.1f} %", flush=True)


def between_windows() -> None:
    names = [f"loop{copy}" for copy in range(COPIES)]
    programs = {
        "bare": [launch(*TORCH_LOOP) for _ in names],
        "session": [
            launch(WARPGLASS, "profile", "-Y", "--session-new", name, *TORCH_LOOP) for name in names
        ],
    }
    everyone = programs["bare"] + programs["session"]
    for program in everyone:
        read_until(program, "ready")
    for name, program in zip(names, programs["session"], strict=True):
        order("start", name)
        turn(program)
        order("stop", name)
    turns: Turns = {variant: [[] for _ in names] for variant in programs}
    for _ in range(ROUNDS):
        for copy in range(COPIES):
            for variant in random.sample(list(programs), len(programs)):
                turns[variant][copy].append(turn(programs[variant][copy]))
    finish(everyone)
    report_cost("PyTorch step between windows", turns, "session")


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def sampling() -> None:
    """Samples count the whole GPU, so a recording of `cat` switches them on beside one program."""
    program = launch(*TORCH_LOOP)
    options = ["-Y", "--session-new", "pm", "--gpu-metrics-devices", "cuda-visible"]
    sampler = launch(WARPGLASS, "profile", *options, "cat")
    read_until(program, "ready")
    turns: Turns = {"bare": [[]], "sampled": [[]]}
    report = ""
    for _ in range(ROUNDS // 3):
        turns["bare"][0] += [turn(program) for _ in range(5)]
        order("start", "pm")
        time.sleep(0.2)
        turns["sampled"][0] += [turn(program) for _ in range(5)]
        report = order("stop", "pm")
    finish([program, sampler])
    report_cost("PyTorch step under PM sampling at 10 kHz", turns, "sampled")
    count = (
        "SELECT count(*) AS samples_in_last_window FROM gpu_samples WHERE metric = 'dram_percent'"
    )
    subprocess.run([WARPGLASS, "query", report, count], check=True)


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def flight(seconds: float) -> None:
    keep_s = min(10, seconds / 10)
    command = (
        [str(ROOT / "build/tests/gpu/live"), "loop", str(seconds + 1)]
        if has_gpu()
        else [str(ROOT / "build/tests/live/serving"), "busy"]
    )
    options = ["--keep-last", str(keep_s), "--session-new", "flight"]
    recorder = launch(WARPGLASS, "profile", *options, *command)
    read_until(recorder, "ready")
    listing = subprocess.check_output([WARPGLASS, "sessions", "--format", "json"])
    program = json.loads(listing)[0]["pid"]
    print(f"--keep-last {keep_s:g}\nseconds  recorder MB  program MB  disk KB  recorder CPU s")
    for step in range(1, 6):
        time.sleep(seconds / 5)
        disk = sum(file.stat().st_size for file in Path().rglob("*") if file.is_file())
        print(
            f"{step * seconds / 5:7g}  {resident_megabytes(recorder.pid):11.1f}  "
            f"{resident_megabytes(program):10.1f}  {disk / 1e3:7.0f}  "
            f"{cpu_seconds(recorder.pid):14.1f}",
            flush=True,
        )
    kept = "SELECT duration_ns, (SELECT count(*) FROM ranges) AS ranges, "
    kept += "(SELECT count(*) FROM kernels) AS kernels FROM runs"
    subprocess.run([WARPGLASS, "query", order("stop", "flight"), kept], check=True)
    finish([recorder])


def main(arguments: list[str]) -> None:
    chosen = arguments or ["sessions", "sampling", "flight", "300"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["TMPDIR"] = folder
        os.environ["WARPGLASS_SESSIONS"] = f"{folder}/sessions"
        if "flight" in chosen:
            flight(float(chosen[chosen.index("flight") + 1]))
        for name, measure in {"sessions": between_windows, "sampling": sampling}.items():
            if name in chosen and has_gpu():
                measure()
            elif name in chosen:
                print(f"{name}: skipped, since there is no GPU")
        os.chdir(ROOT)
