"""Import of a large PyTorch trace against json.load, and the analysis of many ranks. No GPU.

./dev bench formats [import] [ranks] [--megabytes N] [--ranks N]
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb
from cost import measure
from paired import WARPGLASS

EVENTS_OF_A_RANK = 100_000
LAUNCHES_IN_A_STEP = 50

# One launch as PyTorch 2.x writes it with record_shapes: two nested operators, the call, the kernel
# and the two ends of the arrow. All but the arrow's are stored.
LAUNCH = """
  {{
    "ph": "X", "cat": "cpu_op", "name": "aten::linear_{kind}", "pid": 4242, "tid": 4242,
    "ts": {us}.{n:03}, "dur": 18.{n:03},
    "args": {{
      "External id": {id},"Record function id": 0, "Concrete Inputs": ["", "", ""], \
"Input type": ["c10::BFloat16", "c10::BFloat16", "c10::BFloat16"], \
"Input Strides": [[572416, 1024, 1], [1024, 1], [1]], \
"Input Dims": [[16, 559, 1024], [1024, 1024], [1024]], "Ev Idx": {id}
    }}
  }},
  {{
    "ph": "X", "cat": "cpu_op", "name": "aten::addmm", "pid": 4242, "tid": 4242,
    "ts": {us1}.{n:03}, "dur": 15.{n:03},
    "args": {{
      "External id": {id},"Record function id": 0, "Concrete Inputs": ["", "[8944, 1024]"], \
"Input type": ["c10::BFloat16", "ScalarList"], "Input Strides": [[572416, 1024, 1], []], \
"Input Dims": [[16, 559, 1024], []], "Ev Idx": {id}
    }}
  }},
  {{
    "ph": "X", "cat": "kernel", "name": "{name}", "pid": 0, "tid": 7,
    "ts": {us9}.{n:03}, "dur": 12.{n:03},
    "args": {{
      "External id": {id}, "queued": 0, "device": 0, "context": 1, "stream": 7, \
"correlation": {id}, "registers per thread": 20, "shared memory": 0, "blocks per SM": 0.136364, \
"warps per SM": 0.545455, "grid": [18, 1, 1], "block": [128, 1, 1], "est. achieved occupancy %": 1
    }}
  }},
  {{
    "ph": "f", "id": {id}, "pid": 0, "tid": 7, "ts": {us9}.{n:03},
    "cat": "ac2g", "name": "ac2g", "bp": "e"
  }},
  {{
    "ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 4242, "tid": 4242,
    "ts": {us2}.{n:03}, "dur": 4.{n:03},
    "args": {{
            "External id": {id}, "cbid": 211, "correlation": {id}
    }}
  }},
  {{
    "ph": "s", "id": {id}, "pid": 4242, "tid": 4242, "ts": {us2}.{n:03},
    "cat": "ac2g", "name": "ac2g"
  }},"""
KERNEL = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::Functor{}<c10::BFloat16>, "
    "std::array<char*, 3ul> >(int, at::native::Functor<c10::BFloat16>, std::array<char*, 3ul>)"
)
STORED_EVENTS_OF_A_LAUNCH = 4


def launches(count: int) -> Iterator[str]:
    for index in range(1, count + 1):
        kind = index % LAUNCHES_IN_A_STEP
        us = 1_428_625_731_896 + 20 * index
        name = KERNEL.format(kind) if kind else "ncclDevKernel_AllReduce_Sum_bf16_RING_LL"
        yield LAUNCH.format(
            id=index,
            kind=kind,
            name=name,
            n=index * 7919 % 997,
            us=us,
            us1=us + 1,
            us2=us + 2,
            us9=us + 9,
        )


def write_trace(path: Path, count: int) -> None:
    with path.open("w") as file:
        file.write('{\n  "schemaVersion": 1,\n  "traceEvents": [')
        file.writelines(launches(count))
        file.write('\n  {"name": "Record Window End", "ph": "i", "pid": "", "tid": "", "ts": 1}]}')


def bench_import(folder: Path, megabytes: int) -> None:
    trace = folder / "trace.json"
    write_trace(trace, megabytes * 10**6 // len(list(launches(100_001))[-1]))
    print(f"A PyTorch trace of {trace.stat().st_size / 1e6:.0f} MB")
    ours = measure(WARPGLASS, "import", trace, "-o", folder / "trace")
    print(f"  warpglass import  {ours}", flush=True)
    theirs = measure(
        sys.executable, "-c", f"import json, os; t = json.load(open({str(trace)!r})); os._exit(0)"
    )
    print(f"  json.load         {theirs}")
    print(
        f"  {theirs.wall_s / ours.wall_s:.1f} times as fast (target 5); by CPU time "
        f"{theirs.cpu_s / ours.cpu_s:.1f}"
    )
    trace.unlink()


def bench_ranks(folder: Path, most_ranks: int) -> None:
    write_trace(folder / "rank.json", EVENTS_OF_A_RANK // STORED_EVENTS_OF_A_LAUNCH)
    measure(WARPGLASS, "import", folder / "rank.json", "-o", folder / "rank")
    reports = [folder / f"{rank}.warpglass" for rank in range(most_ranks)]
    for rank, report in enumerate(reports):
        shutil.copy(folder / "rank.warpglass", report)
        with duckdb.connect(report) as database:
            database.execute(
                "UPDATE stored.processes SET rank = ?, host = ?", [rank, f"node{rank // 8}"]
            )
    print(f"warpglass analyze, on ranks of {EVENTS_OF_A_RANK:,} events (target: 256 in 60 s)")
    for count in (most_ranks // 4, most_ranks // 2, most_ranks):
        cost = measure(WARPGLASS, "analyze", *reports[:count])
        print(
            f"  {count:4} ranks  {cost}  {1000 * cost.cpu_s / count:.0f} ms CPU a rank", flush=True
        )


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["import", "ranks"])
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--ranks", type=int, default=256)
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as folder:
        if "import" in options.parts:
            bench_import(Path(folder), options.megabytes)
        if "ranks" in options.parts:
            bench_ranks(Path(folder), options.ranks)
