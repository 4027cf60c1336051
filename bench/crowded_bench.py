"""How much recording slows a program whose OpenMP threads spin on every core.

Such a program stalls whenever the recorder takes a core. Each turn is a whole run, since a recorder
may put work off until its program is idle.
"""

import argparse
import os
import random
import subprocess
import tempfile
from pathlib import Path

from paired import PROGRAMS, WARPGLASS, Turns, estimate


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench crowded", description=__doc__)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--rival", type=Path, help="another build of warpglass to compare")
    options = parser.parse_args(arguments)
    program = PROGRAMS / "spinning"
    diagnose = ["diagnose", "--runs", "1", "-f", "true", "-o", "r", str(program)]
    commands = {"bare": [str(program)], "diagnose": [str(WARPGLASS), *diagnose]}
    if options.rival:
        commands["rival"] = [str(options.rival.resolve()), *diagnose]
    environment = {**os.environ, "OMP_WAIT_POLICY": "active"}
    turns: Turns = {name: [[]] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(options.rounds):
            for name in random.sample(list(commands), len(commands)):
                output = subprocess.check_output(
                    commands[name], cwd=folder, env=environment, stderr=subprocess.DEVNULL
                )
                turns[name][0].append({"ms": float(output)})

    def show_slowdown(name: str) -> None:
        percent = estimate(turns, lambda mean: 100 * (mean(name, "ms") / mean("bare", "ms") - 1))
        print(f"{name}: {percent:.1f}% slower")

    for name in list(commands)[1:]:
        show_slowdown(name)
