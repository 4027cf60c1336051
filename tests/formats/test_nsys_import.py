import gzip
from pathlib import Path

import duckdb
import pytest
from foreign_files import nsys_tables, write_sqlite
from harness import scalar, tuples, warpglass


def test_two_processes_with_the_same_correlation_ids():
    warpglass("import", write_sqlite("app.sqlite", nsys_tables()))
    assert tuples(
        "app",
        "SELECT k.pid, k.name, k.start_ns, c.name, c.start_ns FROM kernels k JOIN "
        "api_calls c ON c.id = api_call_id ORDER BY 1",
    ) == [
        (10, "scale(float*)", 500, "cudaLaunchKernel", 200),
        (20, "scale(float*)", 900, "cudaLaunchKernel", 300),
    ]
    assert tuples("app", "SELECT kind, source_memory, target_memory FROM memory_ops") == [
        ("Device-to-Host", "Device", "Pageable")
    ]
    assert tuples("app", "SELECT command, host FROM runs") == [("./app 'two words'", "node1")]
    assert tuples(
        "app", "SELECT start_ns, function FROM api_calls JOIN stack_frames USING (stack_id)"
    ) == [(200, "main")]
    assert scalar("app", "SELECT count(*) FROM api_calls") == 4


def test_ranges_nest_and_own_their_gpu_work():
    warpglass("import", write_sqlite("app.sqlite", nsys_tables()))
    assert tuples(
        "app", "SELECT domain, name, depth, end_ns, payload FROM ranges ORDER BY start_ns"
    ) == [
        ("", "step", 0, 400, None),
        ("", '=inner "é"\n', 1, 250, str(2**62 + 1)),
        ("server", "request", 0, 1400, None),
        ("", "never ends", 0, None, None),
    ]
    assert tuples("app", "SELECT name, gpu_ops FROM gpu_ranges ORDER BY name") == [
        ('=inner "é"\n', 1),
        ("never ends", 1),
        ("request", 2),
        ("step", 1),
    ]


def test_the_environment_is_dropped():
    warpglass("import", write_sqlite("app.sqlite", nsys_tables()))
    with duckdb.connect("app.warpglass", read_only=True) as report:
        tables = report.sql("SELECT table_name FROM duckdb_tables()").fetchall()
        stored = str([report.sql(f"FROM stored.{name}").fetchall() for (name,) in tables])
    assert "node1" in stored
    assert "hunter2" not in stored


def test_a_trimmed_file_starts_at_its_first_event():
    tables = nsys_tables()
    for row in (row for rows in tables.values() for row in rows):
        row.update({key: row[key] + 10**11 for key in ("start", "end") if row.get(key)})
    write_sqlite("app.sqlite", tables)
    Path("app.gz").write_bytes(gzip.compress(Path("app.sqlite").read_bytes()))
    assert scalar("app.gz", "SELECT duration_ns FROM runs") == 1380


@pytest.mark.parametrize(
    "change, message",
    [
        ({"end": 1}, "row 2: it ends at 1"),
        ({"start": "soon"}, 'row 2: `start` is "soon"'),
        ({"start": None}, "row 2: `start` is empty"),
        ({"mangledName": 77}, "row 2: it names string 77"),
    ],
)
def test_a_broken_row_is_refused_with_its_place(change, message):
    tables = nsys_tables()
    tables["CUPTI_ACTIVITY_KIND_KERNEL"][1].update(change)
    error = warpglass("stats", write_sqlite("app.sqlite", tables), status=1).stderr
    assert f"table CUPTI_ACTIVITY_KIND_KERNEL, {message}" in error


def test_other_and_damaged_databases_are_refused():
    write_sqlite("other.db", {"people": [{"id": 1}]})
    assert "not an export of nsys" in warpglass("stats", "other.db", status=1).stderr
    whole = Path(write_sqlite("app.sqlite", nsys_tables())).read_bytes()
    Path("app.sqlite").write_bytes(whole[: len(whole) // 2])
    assert "damaged or cut short" in warpglass("stats", "app.sqlite", status=1).stderr


@pytest.mark.parametrize(
    "name, command",
    [
        ("my run.nsys-rep", "nsys export --type sqlite -o 'my run.sqlite' 'my run.nsys-rep'"),
        ("a.qdrep", "nsys export --type sqlite -o a.sqlite a.qdrep"),
        ("a.ncu-rep", "ncu --import a.ncu-rep --csv --page raw > a.csv"),
    ],
)
def test_a_closed_format_gets_the_command_that_exports_it(name, command):
    Path(name).write_bytes(b"\x01\x00\x02")
    assert command in warpglass("stats", name, status=1).stderr


def test_the_names_that_mean_a_report():
    warpglass("import", write_sqlite("app.sqlite", nsys_tables()), "-o", "run")
    for name in ["run", "run.warpglass", "run.nsys-rep", "run.qdrep", "run.ncu-rep", ""]:
        assert scalar(name, "SELECT count(*) FROM kernels") == 2
    assert "run.warpglass exists" in warpglass("import", "app.sqlite", "-o", "run", status=1).stderr
    warpglass("import", "app.sqlite", "-o", "run.warpglass", "-f")
    assert "cannot read nothing" in warpglass("stats", "nothing", status=1).stderr
