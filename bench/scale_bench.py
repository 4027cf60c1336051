"""Time and memory of ingest and stats at 10 and 100 million events, on two cores.

The journal is that of a made-up training loop. At 100 million it needs 4 GB under TMPDIR.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from cost import measure
from paired import PROGRAMS, WARPGLASS

CORES = 2
# Given a report that has only a journal, any reading command builds it first.
COMMANDS = {
    "ingest": ["query", "r.warpglass", "FROM losses"],
    "stats": ["stats", "r.warpglass"],
    "trace": ["stats", "-r", "cuda_gpu_trace", "-f", "csv", "r.warpglass"],
}


def bench_size(millions: float, parts: list[str], folder: Path) -> None:
    events = round(millions * 1e6)
    journal = folder / "r.warpglass.journal"
    subprocess.run([PROGRAMS / "training_journal", str(events), journal], check=True)
    journal_bytes = journal.stat().st_size
    for part in dict.fromkeys(["ingest", *parts]):
        cost = measure(WARPGLASS, *COMMANDS[part], folder=folder)
        print(
            f"| {part} | {millions:g} | {cost.wall_s:.1f} s | {cost.cpu_s:.1f} s "
            f"| {millions / cost.wall_s:.1f} | {cost.peak_mb / 1e3:.2f} GB |",
            flush=True,
        )
    report_bytes = (folder / "r.warpglass").stat().st_size
    print(
        f"Bytes an event: {journal_bytes / events:.1f} in the journal, "
        f"{report_bytes / events:.1f} in the report"
    )


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("./dev bench scale", description=__doc__)
    parser.add_argument("millions", nargs="*", type=float, default=[10, 100])
    parser.add_argument("--parts", default=",".join(COMMANDS))
    options = parser.parse_args(arguments)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:CORES])
    print("| Part | Million events | Wall | CPU | Million events a second | Peak memory |")
    print("|---|---|---|---|---|---|")
    for millions in options.millions:
        with tempfile.TemporaryDirectory() as folder:
            bench_size(millions, options.parts.split(","), Path(folder))
    os.sched_setaffinity(0, cores)
