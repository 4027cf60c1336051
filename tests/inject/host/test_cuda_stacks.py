"""Stacks at calls to CUDA, which a tape of a real run plays, and at calls to its libraries."""

import sys
from pathlib import Path

import pytest
from harness import STAND_IN, scalar, tuples, warpglass
from inject.host.profiling import PROGRAMS, REPORT, profile
from stand_ins import TOUR


def test_the_chosen_kinds_of_cuda_call_get_stacks():
    profile(
        *("-t", "cuda,nvtx", "-s", "none", "--cudabacktrace=kernel,sync:1,memory:60000000000"),
        *TOUR,
        env=STAND_IN,
    )
    sql = "SELECT category, count(stack_id) / count(*) FROM api_calls GROUP BY category"
    shares = dict(tuples(REPORT, sql))
    assert [shares[name] for name in ("launch", "stream-wait", "copy", "set-up")] == [1, 1, 0, 0]
    assert scalar(REPORT, "SELECT count(*) FROM stack_frames WHERE module LIKE '%warpglass%'") == 0
    assert int(scalar(REPORT, "SELECT value FROM properties WHERE name = 'stack_cost_ns'")) > 0

    warpglass("export", "--type", "folded", "--flame", "gpu", "-o", "gpu.txt", REPORT)
    stacks = dict(line.rsplit(" ", 1) for line in Path("gpu.txt").read_text().splitlines())
    total = scalar(REPORT, "SELECT sum(duration_ns)::BIGINT FROM gpu_ops")
    assert sum(map(int, stacks.values())) == total
    assert any(";play_callback;" in stack and stack.endswith(";spin") for stack in stacks)
    by_line = warpglass("stats", "-q", "-r", "gpu_line_sum", "-f", "csv", REPORT).stdout
    assert sum(int(row.split(",")[1]) for row in by_line.splitlines()[1:]) == total


@pytest.mark.usefixtures("plain_threads")
def test_autograds_thread_borrows_the_python_stack_of_the_thread_that_waits_for_it():
    Path("torch/autograd").mkdir(parents=True)
    Path("torch/autograd/graph.py").write_text(f"""
import ctypes
def backward():
    ctypes.CDLL("{PROGRAMS}/libhost_vendor_user.so").run_backward()
backward()
""")
    flags = ["-t", "osrt,nccl", "-s", "none", "--python-backtrace"]
    profile(*flags, sys.executable, "torch/autograd/graph.py")
    frames = """SELECT function, line FROM api_calls JOIN stack_frames USING (stack_id)
                WHERE name = 'ncclAllReduce' ORDER BY depth"""
    assert tuples(REPORT, frames) == [("backward", 4), ("<module>", 5)]
