import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
from harness import TRACES, warpglass
from report.formats.foreign_files import nsys_tables, training_events, write_sqlite, write_trace

LAUNCH = "(SELECT (c.name, c.start_ns) FROM api_calls c WHERE c.id = api_call_id)"
GPU_WORK = f"start_ns, end_ns, pid, device, context, stream, {LAUNCH}"
EVENTS = [
    f"SELECT {GPU_WORK}, name, mangled_name, grid_x, grid_y, block_x, registers, "
    "static_shared_bytes, dynamic_shared_bytes FROM kernels",
    f"SELECT {GPU_WORK}, kind, bytes, source_memory, target_memory FROM memory_ops",
    "SELECT start_ns, end_ns, pid, tid, domain, name, category, bytes FROM api_calls",
    "SELECT start_ns, end_ns, pid, tid, domain, name, style, depth, payload, color FROM ranges",
    "SELECT time_ns, tid, domain, name FROM marks",
    "SELECT start_ns, range_name FROM range_gpu_ops",
    "SELECT start_ns, stream, event FROM call_targets",
    "SELECT time_ns, device, metric, value FROM gpu_samples",
    "SELECT command, duration_ns FROM runs",
]


def events_of(path):
    with duckdb.connect(path, read_only=True) as report:
        return [report.sql(f"{sql} ORDER BY ALL").fetchall() for sql in EVENTS]


def source(name):
    if name == "pytorch":
        return write_trace("t.json", training_events())
    if name == "nsys":
        return write_sqlite("t.sqlite", nsys_tables())
    if not TRACES.is_dir():
        pytest.skip("the published traces are absent")
    return TRACES / name


@pytest.mark.parametrize("output", ["out.json.gz", "out.sqlite"])
@pytest.mark.parametrize(
    "name",
    [
        "pytorch",
        "nsys",
        "nsys/2025.3_t4_power_iteration.sqlite",
        "pytorch/hta_alexnet_stream_sync.json.gz",
    ],
)
def test_export_then_import_keeps_every_event(name, output):
    warpglass("import", source(name), "-o", "before")
    warpglass("export", "before", "-o", output)
    warpglass("import", output, "-o", "after")
    before = events_of("before.warpglass")
    assert all(before[:4])
    assert events_of("after.warpglass") == before


def test_chrome_json_has_arrows_and_counters():
    warpglass("export", "--type", "chrome", "-o", "out", source("pytorch"))
    events = json.loads(Path("out").read_text())["traceEvents"]
    slices = {(e["pid"], e["tid"], e["ts"]): e["name"] for e in events if e["ph"] == "X"}
    ends = {
        (e["id"], e["ph"]): slices[e["pid"], e["tid"], e["ts"]] for e in events if e["ph"] in "sf"
    }
    assert sorted((name, ends[id, "f"]) for (id, phase), name in ends.items() if phase == "s") == [
        ("cuLaunchKernel", "add"),
        ("cudaLaunchKernel", "void scale<float>(float*)"),
        ("cudaMemcpyAsync", "Memcpy HtoD (Pageable -> Device)"),
    ]
    assert [(e["name"], e["args"]) for e in events if e["ph"] == "C"] == [
        ("pytorch_allocated_bytes", {"GPU 0": 4096})
    ]


def test_a_script_written_for_nsys_runs_on_the_sqlite_export():
    warpglass("export", "--type", "sqlite", "-o", "out.sqlite", source("nsys"))
    with closing(sqlite3.connect("out.sqlite")) as database:
        assert database.execute("""
            SELECT s.value, k.end - k.start, r.globalTid / 0x1000000 % 0x1000000, n.text
            FROM CUPTI_ACTIVITY_KIND_KERNEL k JOIN StringIds s ON s.id = k.shortName
            JOIN CUPTI_ACTIVITY_KIND_RUNTIME r
              ON r.correlationId = k.correlationId AND r.globalTid >> 24 = k.globalPid >> 24
            JOIN NVTX_EVENTS n ON n.globalTid = r.globalTid AND n.eventType = 60
             AND r.start BETWEEN n.start AND n.end AND k.correlationId = 5
        """).fetchall() == [("scale", 300, 10, "request")]


def test_parquet_has_a_file_for_each_view():
    warpglass("import", source("nsys"))
    warpglass("export", "--type", "parquet")
    with duckdb.connect("t.warpglass", read_only=True) as report:
        views = report.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall()
        assert ("kernels",) in views
        for (view,) in views:
            exported = report.sql(f"FROM 't.parquet/{view}.parquet' ORDER BY ALL")
            stored = report.sql(f"FROM {view} ORDER BY ALL")
            assert (exported.columns, exported.fetchall()) == (stored.columns, stored.fetchall())


def test_a_csv_cell_that_starts_like_a_formula_stays_text():
    sql = "SELECT name FROM ranges WHERE depth = 1"
    assert "\"'=inner" in warpglass("query", "--format", "csv", source("nsys"), sql).stdout


def test_no_file_is_replaced_by_accident():
    trace = source("pytorch")
    assert (
        "being exported"
        in warpglass("export", "-t", "chrome", "-f", "true", trace, status=1).stderr
    )
    Path("t.sqlite").write_text("mine")
    assert "add -f" in warpglass("export", "-t", "sqlite", trace, status=1).stderr
    assert Path("t.sqlite").read_text() == "mine"
    assert "chrome, " in warpglass("export", "-t", "pdf", trace, status=2).stderr


def test_a_folder_that_is_missing_is_named():
    error = warpglass("export", "-o", "absent/t.json", source("nsys"), status=1).stderr
    assert "cannot write absent/t.json" in error and "TMPDIR" not in error


def test_the_export_of_several_files_can_be_replaced():
    ranks = [
        write_trace(f"{rank}.json", training_events(), distributedInfo={"rank": rank})
        for rank in (0, 1)
    ]
    Path("job.json").write_text("older")
    warpglass("export", "-f", "-o", "job.json", *ranks)
    assert sorted(json.loads(Path("job.json").read_text())["warpglass"]["ranks"].values()) == [0, 1]


def test_parquet_under_names_that_are_not_utf8():
    folder = Path(os.fsdecode(b"caf\xe9")).absolute()
    folder.mkdir()
    warpglass("export", "-o", folder / "t.parquet", source("nsys"), env={"TMPDIR": str(folder)})
    assert (folder / "t.parquet" / "kernels.parquet").read_bytes().startswith(b"PAR1")


def test_import_into_a_folder():
    Path("out").mkdir()
    warpglass("import", source("nsys"), "-o", "out/")
    assert os.listdir("out") == ["t.warpglass"]
