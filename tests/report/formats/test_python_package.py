import os
import subprocess
import sys

import harness
import pytest
import warpglass
from analysis.models import MB, Model
from report.formats.foreign_files import training_events, write_trace
from report.formats.job_traces import write_job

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

IN_WINDOW = ["-c", "cudaProfilerApi", "--capture-range-end", "stop"]

TAKING_TURNS = """
import asyncio, contextlib, warpglass

shared = warpglass.range("shared")

async def task(name, turns):
    with warpglass.range(name), shared, contextlib.ExitStack() as stack:
        stack.enter_context(warpglass.range(name + " stacked"))
        for _ in range(turns):
            await asyncio.sleep(0)
        warpglass.mark(name)

@warpglass.range("produce")
def produce():
    try:
        while (sent := (yield "item")) is None:
            warpglass.mark("producing")
    except KeyError:
        sent = yield "caught"
    return sent

@warpglass.range("stream")
async def stream():
    for item in range(2):
        warpglass.mark("streaming")
        yield item

@warpglass.capture
async def main():
    await asyncio.gather(task("short", 1), task("long", 5))
    with warpglass.capture():
        print([warpglass.mark("consuming") or item async for item in stream()])
    items = produce()
    print(next(items), next(items), items.throw(KeyError()))
    warpglass.mark("between")
    try:
        items.send("result")
    except StopIteration as stop:
        print(stop.value)

asyncio.run(main())
warpglass.mark("after")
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
    assert list(report.query("SELECT 1 AS a, 2 AS b WHERE false;").columns) == ["a", "b"]
    with pytest.warns(UserWarning, match="osrt_sum is empty") as caught:
        assert report.stats("osrt_sum")["Total Time (ns)"].empty
    assert caught[0].filename == __file__
    assert warpglass.ranks("-t.json").table("collectives")["Size (byte)"].empty
    with pytest.raises(warpglass.WarpglassError, match="nothing"):
        report.view("nothing")


def test_findings_and_diff():
    slow = warpglass.open(write_job("slow", ranks=2, slow_rank=1))
    assert "straggler" in [finding["rule"] for finding in slow.findings()]
    assert warpglass.diff(slow, write_job("even", ranks=2))["verdict"]["outcome"] == "faster"


def test_steps_and_a_part():
    path = harness.unpacked("analysis/sync.warpglass.xz")
    assert len(warpglass.open(path).view("steps")) == 200
    part = warpglass.open(path, steps="3:4")
    assert list(part.view("steps")["id"]) == [3, 4]
    assert list(part.stats("cuda_gpu_kern_sum")["Instances"]) == [2]


def test_the_limit_of_an_analysis():
    job = warpglass.open(write_job("even", ranks=2))
    assert job.analyze(analysis_limit=100)["wall_ns"] == job.analyze()["wall_ns"]
    with pytest.raises(warpglass.WarpglassError, match="--analysis-limit"):
        warpglass.diff(job, job, analysis_limit=0)


def record(script, *options):
    """Checks that the script prints the same when it is recorded."""
    program = [sys.executable, "-c", script]
    result = harness.warpglass(
        "profile", "-t", "nvtx", "-s", "none", *options, "-o", "app", *program
    )
    assert result.stdout == subprocess.check_output(program, text=True)
    return result.stdout


def test_ranges_and_a_capture_window():
    assert record(ANNOTATED, *IN_WINDOW) == "1.0\n"
    assert harness.tuples(
        "app", "SELECT name, style, depth, count(end_ns) FROM ranges GROUP BY ALL ORDER BY 1"
    ) == [("inner é", "PushPop", 1, 2), ("request", "StartEnd", 0, 2), ("step", "PushPop", 0, 2)]
    assert harness.scalar("app", "SELECT count(*) FROM marks") == 2


def test_coroutines_and_generators_hold_only_their_own_marks():
    assert record(TAKING_TURNS, *IN_WINDOW) == "[0, 1]\nitem item caught\nresult\n"
    inside = harness.tuples(
        "app",
        """
        SELECT m.name, string_agg(r.name, ', ' ORDER BY r.name) FROM marks m
        LEFT JOIN ranges r ON m.time_ns BETWEEN r.start_ns AND r.end_ns
        GROUP BY m.name, m.time_ns ORDER BY m.time_ns
    """,
    )
    assert inside == [
        ("short", "long, long stacked, shared, shared, short, short stacked"),
        ("long", "long, long stacked, shared"),
        *[("streaming", "stream"), ("consuming", None)] * 2,
        ("producing", "produce"),
        ("between", None),
    ]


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
    assert local.findings()[0]["subject"] == "rank 4"
    assert list(local.table()["Rank"]) == list(range(6))


def test_a_breakdown_and_the_owners_of_memory_are_data_frames():
    model = Model()
    model.allocate(8 * MB, "weights")
    for _ in model.steps(5):
        for phase in ("forward", "backward"):
            model.matmul(phase, model.origin(1, "fc"), 1_000_000, 1e9)
    report = warpglass.open(model.save())
    modules = report.breakdown(phase="forward").set_index("name")
    assert modules.loc["fc", "time_ns"] == 1_000_000
    assert modules.attrs["model_flops"] == pytest.approx(2e9)
    kinds = report.memory()
    assert kinds[["name", "bytes"]].values.tolist() == [["weights", 8 * MB]]
    assert kinds.attrs["peak_bytes"] == 8 * MB
    assert warpglass.diff(report, report, by="line")["by_line"][0]["Change (ns)"] == 0
