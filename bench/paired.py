"""Paired, interleaved rounds, and intervals for what is computed from them.

Each variant of a program runs as several long-lived copies. In every round each copy gets one turn,
in a shuffled order, so that a machine's changing speed falls on all variants alike. A copy prints
"ready" once warm, then answers each line on its input with one line of JSON numbers.
"""

import json
import os
import random
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "build" / "bench" / "bin"
WARPGLASS = Path(os.environ.get("WARPGLASS", ROOT / "build" / "bin" / "warpglass"))
RESAMPLES = 2000

Command = Sequence[str | Path]
Turn = dict[str, float]
Turns = dict[str, list[list[Turn]]]  # By variant, copy and round.
Mean = Callable[[str, str], float]  # Of a variant's measure.


@dataclass
class Variant:
    command: Command
    environment: Mapping[str, str] = field(default_factory=dict)
    settling_turns: int = 0  # Taken by each copy before the rounds, and not counted.


@dataclass
class Estimate:
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def against(self, most: float) -> str:
        return "met" if self.high <= most else "missed" if self.low > most else "unresolved"


def has_gpu() -> bool:
    return Path("/dev/nvidiactl").exists()


def read_until(process: "subprocess.Popen[str]", start: str) -> str:
    assert process.stdout is not None
    for line in process.stdout:
        if line.startswith(start):
            return line
    raise RuntimeError(f"{process.args!r} ended with status {process.wait()}")


def take_turn(process: "subprocess.Popen[str]") -> Turn:
    print(file=process.stdin, flush=True)
    turn: Turn = json.loads(read_until(process, "{"))
    return turn


def take_turns(variants: Mapping[str, Variant], copies: int, rounds: int, folder: Path) -> Turns:
    """Runs everything in `folder`, where each copy's standard error is kept."""
    processes = {}
    for name, variant in variants.items():
        for copy in range(copies):
            with open(folder / f"{name}.{copy}.log", "w") as log:
                processes[name, copy] = subprocess.Popen(
                    variant.command,
                    cwd=folder,
                    env={**os.environ, **variant.environment},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                )
    turns: Turns = {name: [[] for _ in range(copies)] for name in variants}
    try:
        for process in processes.values():
            read_until(process, "ready")
        for (name, _), process in processes.items():
            for _ in range(variants[name].settling_turns):
                take_turn(process)
        for _ in range(rounds):
            for copy in range(copies):
                for name in random.sample(list(variants), len(variants)):
                    turns[name][copy].append(take_turn(processes[name, copy]))
    finally:
        for process in processes.values():
            assert process.stdin is not None
            process.stdin.close()
        for process in processes.values():
            process.wait()
    return turns


def estimate(turns: Turns, formula: Callable[[Mean], float]) -> Estimate:
    """`formula` over the means of every turn, with a 95% bootstrap interval.

    Two processes of one program differ, so copies are resampled as well as rounds. Turns that were
    taken side by side stay together.
    """
    some_variant = next(iter(turns.values()))
    copies, rounds = range(len(some_variant)), range(len(some_variant[0]))

    def evaluate(picks: list[tuple[int, int]]) -> float:
        return formula(
            lambda name, measure: statistics.fmean(turns[name][c][r][measure] for c, r in picks)
        )

    pick = random.Random(0).choices
    resampled = sorted(
        evaluate([(c, r) for c in pick(copies, k=len(copies)) for r in pick(rounds, k=len(rounds))])
        for _ in range(RESAMPLES)
    )
    whole = evaluate([(c, r) for c in copies for r in rounds])
    return Estimate(whole, resampled[RESAMPLES // 40], resampled[-RESAMPLES // 40])


def show(turns: Turns, title: str, formula: Callable[[Mean], float], most: float | None) -> None:
    result = estimate(turns, formula)
    verdict = "" if most is None else f"at most {most:.3g}: {result.against(most)}"
    print(f"  {title:<52}{f'{result:.3f}':<32}{verdict}", flush=True)


def added(name: str, measure: str, mean: Mean) -> float:
    return mean(name, measure) - mean("bare", measure)
