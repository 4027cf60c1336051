"""Finds the cases of a batch of pairs, and times and records them into a folder."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

OWN_FOLDER = Path(__file__).resolve().parent / "pairs"
# Enough for diagnose to trace the loop, time it untraced and take its counters.
PYTHON_RECORDED_NS = 2.5e9
CUDA_RECORDED_NS = 0.6e9
LEAST_RECORDED_STEPS = 80
# Programs start, and reports are written, while another has the GPU. More would disturb its host.
AT_ONCE = 3
TIMEOUT_S = 300

Json = dict[str, Any]


@dataclass
class Program:
    """One file of pairs. Its command waits for its turn at the GPU."""

    command: list[str]
    is_python: bool
    cases: dict[str, list[str]]  # With the rules that name each one's fix.

    def loops(self) -> list[str]:
        fixed = [f"{name}:fixed" for name, rules in self.cases.items() if rules]
        return sorted([*self.cases, *fixed])


def report_of(folder: Path, case: str, has_counters: bool) -> Path:
    return folder / f"{case}{'' if has_counters else '-no-counters'}.warpglass"


class Batch:
    def __init__(self, folder: Path, warpglass: Path, is_dry: bool) -> None:
        self.folder, self.warpglass, self.is_dry = folder, warpglass, is_dry
        self.programs: list[Program] = []
        self.environment = os.environ | {
            "PAIRS_TURNS": str(folder / "turns"),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        if is_dry:
            self.environment |= {"PAIRS_DRY_RUN": "1", "TRITON_INTERPRET": "1"}

    def run(self, command: list[str], what: str) -> list[Json]:
        """The lines of JSON that it prints. A failure is told, and costs only its own results."""
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, env=self.environment, timeout=TIMEOUT_S
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            print(f"{what} failed: {error}", file=sys.stderr)
            return []
        if done.returncode != 0:
            reason = (done.stderr.strip() or f"status {done.returncode}").splitlines()[-1]
            print(f"{what} failed: {reason}", file=sys.stderr)
        return [json.loads(line) for line in done.stdout.splitlines() if line.startswith('{"')]

    def load(self, file: Path) -> Program:
        if file.suffix == ".py":
            command = [sys.executable, str(OWN_FOLDER / "loop.py"), str(file)]
        else:
            command = ["flock", self.environment["PAIRS_TURNS"], str(self.folder / file.stem)]
            flags = ["-std=c++17", "-O2", "-lineinfo", f"-I{OWN_FOLDER}", "-o", command[-1]]
            flags += [] if self.is_dry else ["-arch=native"]
            self.run([shutil.which("nvcc") or "nvcc", *flags, str(file)], f"Compiling {file.name}")
        cases = {each["case"]: each["rules"] for each in self.run(command, file.name)}
        return Program(command, file.suffix == ".py", cases)

    def choose(self, files: list[Path], is_wanted: Callable[[str], bool]) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            self.programs = list(pool.map(self.load, files))
        for program in self.programs:
            program.cases = {name: each for name, each in program.cases.items() if is_wanted(name)}

    def time(self) -> list[Json]:
        """One process for each file. A dry run only compiles the CUDA ones."""

        def time_program(program: Program) -> list[Json]:
            cases = [{"case": name, "rules": rules} for name, rules in program.cases.items()]
            return cases + self.run([*program.command, *program.loops()], program.command[-1])

        timed = [p for p in self.programs if p.cases and (p.is_python or not self.is_dry)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return [line for lines in pool.map(time_program, timed) for line in lines]

    def used_counters(self, report: Path) -> bool:
        sql = "SELECT count(*) FROM stored.measurements WHERE passes > 0"
        query = [str(self.warpglass), "query", str(report), sql]
        return subprocess.run(query, capture_output=True, text=True).stdout.split()[-1:] != ["0"]

    def record_case(self, program: Program, case: str, step_ns: int, has_counters: bool) -> None:
        report, first = (
            report_of(self.folder, case, has_counters),
            report_of(self.folder, case, True),
        )
        if not has_counters and not self.used_counters(first):
            shutil.copyfile(first, report)
            return
        recorded_ns = PYTHON_RECORDED_NS if program.is_python else CUDA_RECORDED_NS
        steps = max(LEAST_RECORDED_STEPS, round(recorded_ns / step_ns))
        diagnose = [str(self.warpglass), "diagnose", "-f", "true", "-o", str(report)]
        # The sampler of a recording that waits would hold the counters of the one that runs.
        diagnose += ["--gpu-metrics-devices", "none"]
        # The others have ended by the time that this one has its turn.
        diagnose += ["--share-gpu" if has_counters else "--no-counters"]
        self.run([*diagnose, *program.command, "--steps", str(steps), case], f"Diagnosing {case}")

    def record(self, steps_ns: dict[str, int], has_counters: bool) -> None:
        """One process for each case, as its user would run it."""
        with ThreadPoolExecutor(AT_ONCE) as pool:
            recordings = [
                pool.submit(self.record_case, program, case, steps_ns[case], has_counters)
                for program in self.programs
                for case in program.cases
                if case in steps_ns
            ]
        for recording in recordings:
            recording.result()
