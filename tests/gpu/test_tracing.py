"""Tracing on a real GPU."""

import collections
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, rows, scalar, tuples, warpglass
from record.recorder.tour_checks import TOUR_CHECKS, check_window

pytestmark = pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="no GPU")

TOUR = BUILD / "tests" / "gpu" / "tour"
FRAMEWORKS = [sys.executable, ROOT / "tests" / "gpu" / "programs" / "frameworks.py"]
REPORT = "r.warpglass"
KERNELS = "SELECT short_name, count(*) FROM kernels GROUP BY 1"
LOST_WORK = "FROM losses WHERE source IN ('launches', 'copies', 'records', 'cupti', 'links')"
UNLINKED = "SELECT count(*) FROM gpu_ops o ANTI JOIN api_calls c ON c.id = o.api_call_id"


def profile(*arguments, **options):
    return warpglass("profile", "-o", "r", *arguments, **options)


def assert_whole():
    assert rows(REPORT, LOST_WORK) == []
    assert scalar(REPORT, UNLINKED) == 0


def test_tour():
    assert profile(TOUR).stdout == "cudaSuccess\n"
    for check in TOUR_CHECKS:
        check(REPORT)
    assert scalar(REPORT, "SELECT count(*) FROM streams WHERE name = 'feeder'") == 1
    # The two clocks agree: no work begins before its call does.
    earliest = "SELECT min(o.start_ns - c.start_ns) FROM gpu_ops o JOIN api_calls c"
    assert scalar(REPORT, earliest + " ON c.id = o.api_call_id") > 0


@pytest.mark.parametrize("trigger", [["-c", "cudaProfilerApi"], ["-c", "nvtx", "-p", "window"]])
def test_windows(trigger):
    profile(*trigger, "--capture-range-end", "repeat", TOUR, "windows")
    check_window("r.1.warpglass", 1)
    check_window("r.2.warpglass", 2)


def test_whole_graphs():
    profile("--cuda-graph-trace", "graph", TOUR)
    assert scalar(REPORT, "SELECT count(*) FROM graph_launches") == 2
    assert_whole()


def test_a_kill_under_a_long_queue_loses_at_most_a_second():
    profile(TOUR, "busy", status=-signal.SIGKILL)
    kept = scalar(REPORT, "SELECT count(*) FROM kernels")
    assert kept >= 50 - 1000 // 40
    assert scalar(REPORT, "SELECT count FROM losses WHERE source = 'launches'") == 60 - kept


@pytest.mark.parametrize(
    ("mode", "status", "lost"), [("hang", -signal.SIGALRM, 1), ("fault", 1, 1), ("quit", 0, 0)]
)
def test_bad_endings_keep_finished_kernels(mode, status, lost):
    profile(TOUR, mode, status=status)
    assert tuples(REPORT, KERNELS) == [("scale", 100)]
    assert scalar(REPORT, f"SELECT coalesce(sum(count), 0) {LOST_WORK}") == lost


@pytest.mark.parametrize(
    ("case", "kernels", "copies"),
    [
        ("sync", 200, 0),
        ("pageable", 16, 16),
        ("serial", 16, 32),
        ("starved", 100, 0),
        ("launches", 3000, 0),
        ("malloc", 100, 0),
        ("lock", 200, 0),
    ],
)
def test_pipelines(case, kernels, copies):
    in_work = (
        "SELECT count(*) FILTER (type = 'kernel'), count(*) FILTER (type = 'copy') "
        "FROM gpu_ops o JOIN api_calls c ON c.id = o.api_call_id JOIN ranges r "
        "ON r.name = 'work' AND c.start_ns > r.start_ns AND o.end_ns < r.end_ns"
    )
    for fix in ([], ["fixed"]):
        profile("-f", "true", BUILD / "examples" / "pipelines", case, *fix)
        assert tuples(REPORT, in_work) == [(kernels, copies)]
        assert_whole()


@pytest.mark.parametrize("threads", [1, 4])
def test_launch_storm(threads):
    profile(BUILD / "examples" / "launch_storm", 300000, threads)
    assert tuples(REPORT, KERNELS) == [("empty_kernel", 600_001)]
    assert scalar(REPORT, "SELECT count(*) FROM ranges") == 300_000
    assert_whole()


@pytest.mark.parametrize(
    ("framework", "kernel"), [("triton", "add_one"), ("jax", "fusion"), ("cupy", "add_one")]
)
def test_frameworks(framework, kernel):
    pytest.importorskip(framework)
    profile(*FRAMEWORKS, framework, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
    assert scalar(REPORT, f"SELECT count(*) FROM kernels WHERE name LIKE '%{kernel}'") == 7
    assert_whole()


def test_torch_step():
    profile(sys.executable, ROOT / "examples" / "torch_step.py", env={"STEPS": "10"})
    assert scalar(REPORT, "SELECT count(*) FROM gpu_ranges WHERE name = 'step'") == 30
    assert_whole()


def test_kernels_equal_those_of_torch_profiler():
    theirs = json.loads(subprocess.check_output([*FRAMEWORKS, "kineto"]))
    profile("-c", "cudaProfilerApi", *FRAMEWORKS, "torch")
    ours = tuples(REPORT, "SELECT name, duration_ns FROM kernels")
    assert collections.Counter(name for name, _ in ours) == collections.Counter(
        name for name, _ in theirs
    )
    ratio = sum(ns for _, ns in ours) / sum(ns for _, ns in theirs)
    print(f"{len(ours)} kernels, summed time {ratio:.4f} times torch.profiler's")
    assert ratio == pytest.approx(1, abs=0.03)
    assert_whole()
