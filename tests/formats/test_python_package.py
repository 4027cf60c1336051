import os
import shutil
import subprocess
import sys
from pathlib import Path

import harness
import pytest
import warpglass
from foreign_files import training_events, write_trace
from job_traces import write_job

PACKAGE = harness.ROOT / "python"

ANNOTATED = """
import asyncio, warpglass

@warpglass.range
def step(fails):
    with warpglass.range("inner é"):
        warpglass.mark("here")
        return 1 / (not fails)

@warpglass.range("request")
async def request():
    await asyncio.sleep(0)

async def serve():
    await asyncio.gather(request(), request())

with warpglass.range("before"):
    pass
with warpglass.capture():
    try:
        step(True)
    except ZeroDivisionError:
        print(step(False))
    asyncio.run(serve())
step(False)
"""


@pytest.fixture(autouse=True)
def finds_the_program(monkeypatch):
    monkeypatch.setenv("WARPGLASS", str(harness.WARPGLASS))
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE))


def test_views_and_queries_are_data_frames():
    with pytest.warns(UserWarning, match="lacks the launch call of 1"):
        report = warpglass.open(write_trace("-t.json", training_events()))
    assert {"kernels", "ranges"} <= set(report.views())
    assert sorted(report.view("kernels")["duration_ns"]) == [9_000, 40_500]
    assert "stack_id" in report.view("cpu_samples").columns
    assert report.query("SELECT unnest([9007199254740993, NULL]) AS big")["big"][0] == 2**53 + 1
    assert list(report.stats("cuda_gpu_kern_sum")["Instances"]) == [1, 1]
    with pytest.raises(warpglass.WarpglassError, match="nothing"):
        report.view("nothing")


def test_findings_and_diff():
    slow = warpglass.open(write_job("slow", ranks=2, slow_rank=1))
    assert "straggler" in [finding["rule"] for finding in slow.findings()]
    assert warpglass.diff(slow, write_job("even", ranks=2))["verdict"]["outcome"] == "faster"


def test_ranges_and_a_capture_window():
    program = [sys.executable, "-c", ANNOTATED]
    assert subprocess.check_output(program, text=True) == "1.0\n"
    harness.warpglass(
        "profile",
        "-t",
        "nvtx",
        "-s",
        "none",
        "-c",
        "cudaProfilerApi",
        "--capture-range-end",
        "stop",
        "-o",
        "app",
        *program,
    )
    assert harness.tuples(
        "app", "SELECT name, style, depth, count(end_ns) FROM ranges GROUP BY ALL ORDER BY 1"
    ) == [("inner é", "PushPop", 1, 2), ("request", "StartEnd", 0, 2), ("step", "PushPop", 0, 2)]
    assert harness.scalar("app", "SELECT count(*) FROM marks") == 2


def test_pip_installs_it_from_a_git_url():
    shutil.copytree(PACKAGE, "repository/python")
    git = ["git", "-C", "repository", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add"]):
        subprocess.run([*git, *arguments], check=True)
    url = f"git+{Path('repository').resolve().as_uri()}#subdirectory=python"
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
    ]
    subprocess.run([*pip, "--target", "site", url], check=True)
    assert Path("site/warpglass/py.typed").exists()
    result = subprocess.run(
        [sys.executable, "-c", "import warpglass; warpglass.open('x')"],
        env={"PYTHONPATH": "site", "PATH": ""},
        capture_output=True,
        text=True,
    )
    assert "cannot find the warpglass program" in result.stderr


def test_dask_gives_the_local_result_though_a_worker_is_killed(monkeypatch, tmp_path):
    from distributed import Client, LocalCluster

    write_job("job", ranks=6, slow_rank=4, skew_ns=1_000_000)
    local = warpglass.ranks("job")
    # Stands in for the program, and the first time that rank 3 is asked for kills the worker.
    saboteur = tmp_path / "saboteur"
    saboteur.write_text(f"""#!/bin/sh
        case "$*" in *summary*rank3*) mkdir '{tmp_path}/killed' && kill -9 $PPID && exit;; esac
        exec '{harness.WARPGLASS}' "$@"
    """)
    saboteur.chmod(0o700)
    monkeypatch.setenv("WARPGLASS", str(saboteur))
    monkeypatch.setattr("warpglass._ranks.SUMMARIES_IN_ONE_MERGE", 2)
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "n_workers": 2,
        "threads_per_worker": 1,
    }
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        assert warpglass.ranks("job", client=client) == local
    assert os.path.isdir("killed")
    assert local.findings[0]["subject"] == "rank 4"
    assert list(local.table()["Rank"]) == list(range(6))
