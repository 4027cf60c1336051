"""Time and memory of analyze and stats on a large report, and with a GPU how right predictions are.

usage: ./dev bench analysis [MILLIONS_OF_EVENTS | predictions]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from paired import PROGRAMS, ROOT, WARPGLASS, has_gpu

PIPELINES = ["sync", "pageable", "serial", "starved", "launches", "malloc", "lock"]
BARE_RUNS = 3


def measure(arguments: list[str | Path]) -> str:
    start = time.perf_counter()
    process = subprocess.Popen([WARPGLASS, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    if status != 0:
        sys.exit(f"warpglass {arguments[0]} failed")
    return (
        f"{wall:.1f} s | {usage.ru_utime + usage.ru_stime:.1f} s | {usage.ru_maxrss / 1e6:.2f} GB"
    )


def large_report(millions: float, folder: Path) -> None:
    sql = (ROOT / "bench" / "analysis" / "training.sql").read_text()
    (folder / "large.sql").write_text(sql.replace("STEPS", str(round(millions * 1000))))
    report = folder / "large.warpglass"
    subprocess.run([PROGRAMS / "sql_report", folder / "large.sql", report], check=True)
    print(f"| On {millions:g} million events | Wall | CPU | Peak memory |\n|---|---|---|---|")
    for command in ("analyze", "stats", "stats -r cuda_gpu_trace -f csv"):
        print(f"| `{command}` | {measure([*command.split(), report])} |", flush=True)


def bare_ms(*arguments: str | Path) -> float:
    outputs = (subprocess.check_output(arguments, text=True) for _ in range(BARE_RUNS))
    return statistics.median(float(output.split()[-2]) for output in outputs)


def predictions(folder: Path) -> None:
    program = ROOT / "build" / "examples" / "pipelines"
    print("| Case | Top finding | Traced | Replayed | Less our cost | Bare | Predicted | Fixed |")
    print("|---|---|---|---|---|---|---|---|")
    for case in PIPELINES:
        report = folder / f"{case}.warpglass"
        record: list[str | Path] = [WARPGLASS, "diagnose", "--runs", "1", "-o", report]
        subprocess.run([*record, program, case], check=True, capture_output=True)
        analyze: list[str | Path] = [WARPGLASS, "analyze", "--range", "work", "-f", "json"]
        found = json.loads(subprocess.check_output([*analyze, report]))
        top = found["findings"][0]
        slow, fixed = bare_ms(program, case), bare_ms(program, case, "fixed")
        unprofiled, predicted = found["unprofiled_ns"] / 1e6, top["predicted_ns"] / 1e6
        print(
            f"| `{case}` | `{top['rule']}` | {found['wall_ns'] / 1e6:.1f} "
            f"| {found['replayed_ns'] / 1e6:.1f} | {unprofiled:.1f} ({unprofiled / slow - 1:+.0%}) "
            f"| {slow:.1f} | {predicted:.1f} ({predicted / fixed - 1:+.0%}) | {fixed:.1f} |",
            flush=True,
        )


def main(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if arguments != ["predictions"]:
            large_report(float(arguments[0]) if arguments else 10, Path(folder))
        if arguments in ([], ["predictions"]):
            if has_gpu():
                predictions(Path(folder))
            else:
                print("The predictions need an NVIDIA GPU, and there is none here.")
