"""The time that each replay mode adds to examples/textbook, for the same metrics. Needs a GPU.

usage: ./dev bench counters [ROUNDS]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from paired import ROOT, WARPGLASS, has_gpu

PROGRAM: list[str | Path] = [ROOT / "build" / "examples" / "textbook", "20"]
MOST_RATIO = 1 / 3


def seconds_of(command: list[str | Path], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def passes_of(metrics: str) -> int:
    command: list[str | Path] = [WARPGLASS, "metrics", "--set", metrics, "--format", "json"]
    return int(json.loads(subprocess.check_output(command))[0]["Passes"])


def main(arguments: list[str]) -> None:
    if not has_gpu():
        print("counters: skipped, since there is no NVIDIA GPU")
        return
    rounds = int(arguments[0]) if arguments else 3
    print("set    passes  alone   kernel adds  spread adds  ratio (least to most)")
    with tempfile.TemporaryDirectory() as folder:
        for metrics in ["basic", "full"]:
            alone = []
            added: dict[str, list[float]] = {"kernel": [], "spread": []}
            for _ in range(rounds):
                alone.append(seconds_of(PROGRAM, folder))
                for mode, times in added.items():
                    flags = ["-f", "-o", "r", "-s", "2", "--set", metrics, "--replay-mode", mode]
                    seconds = seconds_of([WARPGLASS, "kernels", *flags, *PROGRAM], folder)
                    times.append(seconds - alone[-1])
            ratios = [s / k for s, k in zip(added["spread"], added["kernel"], strict=True)]
            ratio = statistics.median(ratios)
            print(
                f"{metrics:6} {passes_of(metrics):6} {statistics.median(alone):5.2f} s "
                f"{statistics.median(added['kernel']):10.2f} s "
                f"{statistics.median(added['spread']):10.2f} s  "
                f"{ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f}): "
                f"{'met' if ratio <= MOST_RATIO else 'missed'}",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])
