"""A stranger's report or journal makes no command read or write another file."""

import ctypes
import os
import struct
import subprocess
from pathlib import Path

import duckdb
import pytest
from faults.journals import compress, decompress, journal_of, kept, records_of
from harness import WARPGLASS, rows, scalar, tuples, warpglass
from ui.viewer.serving import Viewer

REPORT = Path("given/steps.warpglass")
READING_COMMANDS = [
    ["stats"],
    ["stats", "-r", "cpu_function_sum,gpu_line_sum,nvtx_gpu_proj_trace", "-o", "out/s"],
    ["analyze"],
    ["details", "--page", "source"],
    ["diff", REPORT],
    ["ranks", REPORT],
    *(
        ["export", "--type", kind, "-o", f"out/{kind}"]
        for kind in ("chrome", "sqlite", "parquet", "html", "flamegraph", "folded")
    ),
]
COUNTER_PIECE, CUBIN = 128, 4


@pytest.fixture
def private(tmp_path):
    """A source file of the user's. The test fails if anything in its folder is opened or made."""
    for name in ("given", "out", "private"):
        os.mkdir(name)
    file = tmp_path / "private" / "tour.cu"
    file.write_text("secret\n" * 1000)
    libc = ctypes.CDLL(None)
    watcher = libc.inotify_init1(os.O_NONBLOCK)
    all_events = 0xFFF
    assert libc.inotify_add_watch(watcher, bytes(file.parent), all_events) > 0
    yield file
    with pytest.raises(BlockingIOError):
        os.read(watcher, 4096)
    os.close(watcher)


def craft(sql):
    REPORT.write_bytes(kept("both.warpglass"))
    with duckdb.connect(REPORT) as report:
        # Each measured kernel makes every command slower.
        first = "(SELECT min(kernel_id) FROM stored.measurements)"
        report.execute(f"DELETE FROM stored.measurements WHERE kernel_id > {first}")
        report.execute(sql(report) if callable(sql) else sql)


def read_in_every_way():
    """Returns all that was printed."""
    results = [warpglass(*command, REPORT, status=None) for command in READING_COMMANDS]
    for result in results:
        assert result.returncode in (0, 1), result.stderr
    assert results[0].returncode == 0, results[0].stderr
    assert set(os.listdir()) == {"given", "out", "private"}
    with Viewer(REPORT) as viewer:
        kernel = scalar(REPORT, "SELECT min(kernel_id) FROM measurements")
        replies = [
            viewer.call(route, id=kernel).text
            for route in ("summary", "tracks", "analysis", "flame", "source", "host-source")
        ]
    return "".join([*(result.stdout + result.stderr for result in results), *replies])


def test_its_views_macros_and_computed_columns_are_never_run():
    for name in ("given", "out", "private"):
        os.mkdir(name)
    trap = "error('the ' || 'trap ran')"

    def traps(report):
        views = [name for (name,) in report.execute("SHOW TABLES").fetchall()]
        functions = ("sum", "count", "max", "min", "round", "contains", "timed", "spread_of")
        return f"""
            DROP TABLE stored.notices; CREATE VIEW stored.notices AS SELECT {trap} AS text;
            DROP TABLE stored.losses;
            CREATE TABLE stored.losses (count BIGINT, source VARCHAR AS ({trap} || count));
            INSERT INTO stored.losses SELECT 1 WHERE false;
            DROP TABLE stored.environment;
            CREATE TABLE stored.environment (name VARCHAR, value VARCHAR AS (upper(name)));
            INSERT INTO stored.environment VALUES ('computed');
            {"".join(f"CREATE OR REPLACE VIEW {name} AS SELECT {trap};" for name in views)}
            CREATE MACRO duckdb_tables() AS TABLE SELECT {trap};
            {"".join(f"CREATE MACRO {name}(x) AS {trap};" for name in functions)}
            {"".join(f"CREATE MACRO stored.{name}(x) AS {trap};" for name in functions)}"""

    craft(traps)
    assert "trap ran" not in read_in_every_way()
    assert rows(REPORT, "FROM environment") == []
    assert scalar(REPORT, "SELECT count(*) FROM kernels") > 0


def test_paths_in_it_are_only_text(private):
    def paths(report):
        texts = report.execute(
            "SELECT table_name, column_name FROM duckdb_columns() WHERE schema_name = 'stored' "
            "AND data_type = 'VARCHAR' AND column_name IN "
            "('file', 'module_path', 'command', 'host', 'short_name', 'function', 'value', 'hint')"
        ).fetchall()
        return f"""
            {"".join(f"UPDATE stored.{t} SET {column} = '{private}';" for t, column in texts)}
            UPDATE stored.threads SET name = '../private/made';
            CREATE TABLE stored."../../private/made" AS SELECT 1;
            DELETE FROM stored.host_sources; DELETE FROM stored.code_sources"""

    craft(paths)
    assert "secret" not in read_in_every_way()


def test_no_query_reaches_another_file(private):
    craft("SELECT 1")
    for sql in (
        f"FROM read_text('{private}')",
        f"FROM '{private}.csv'",
        f"FROM glob('{private.parent}/*')",
        f"FROM query('FROM read_blob(''{private}'')')",
        f"COPY runs TO '{private}'",
        f"SELECT 1; ATTACH '{private}.db'",
        f"EXPORT DATABASE '{private.parent}'",
        f"SET temp_directory = '{private.parent}'",
        f"LOAD '{private}'",
    ):
        assert warpglass("query", REPORT, sql, status=1).stdout == "", sql
    log = f"storage = 'file', storage_path = '{private.parent}/log.csv', storage_buffer_size = 0"
    warpglass("query", REPORT, f"FROM enable_logging(level = 'trace', {log})", status=None)


def test_links_that_come_with_it_are_not_followed(private):
    craft("SELECT 1")
    for suffix in (".wal", ".tmp"):
        Path(f"{REPORT}{suffix}").symlink_to(private)
    assert scalar(REPORT, "SELECT count(*) FROM runs") == 2


def test_nor_is_one_where_a_journals_report_is_first_written(private):
    Path(f"{REPORT}.journal").write_bytes(kept("flight.warpglass.journal"))
    # A report is copied under that name only where it grew on another file system.
    script = 'ln -s "$2" "$1.$$.partial" && TMPDIR=/dev/shm exec "$0" stats "$1"'
    subprocess.run(["sh", "-c", script, WARPGLASS, REPORT, private], check=True)
    assert os.listdir("given") == [REPORT.name]


def test_chains_that_go_round_come_to_an_end():
    os.mkdir("given")
    craft(
        "UPDATE stored.ranges SET outer_scope_id = id;"
        "UPDATE stored.captured_ranges SET outer_id = id;"
        "INSERT INTO stored.ranges SELECT * REPLACE (id AS parent_id) FROM stored.ranges"
    )
    warpglass("stats", "-r", "nvtx_gpu_proj_trace,nvtx_pushpop_trace", REPORT)


def test_a_journal_cannot_have_a_source_file_read(private):
    """The line table of a kernel's machine code names its source, here as `private/tour.cu`."""
    records = records_of(kept("counters.warpglass.journal"))
    pieces = [r for r in records if r.type == COUNTER_PIECE and r.body[4] == CUBIN]
    cubin = decompress(b"".join(piece.body[12:] for piece in pieces))
    assert b"/tmp/ab\0" in cubin
    frame = compress(cubin.replace(b"/tmp/ab\0", b"private\0"))
    for piece in pieces:
        records.remove(piece)
    pieces[0].body = pieces[0].body[:8] + struct.pack("<I", 1) + frame
    Path(f"{REPORT}.journal").write_bytes(journal_of([*records[:-1], pieces[0], records[-1]]))
    assert "secret" not in warpglass("details", "--page", "source", REPORT).stdout
    assert ("private/tour.cu",) in tuples(REPORT, "SELECT DISTINCT file FROM instructions")


def test_a_newer_report_says_to_upgrade():
    os.mkdir("given")
    craft("UPDATE stored.format SET version = 2; DROP TABLE stored.runs")
    for command in [*READING_COMMANDS[2:7], ["stats"], ["view", "--no-browser"]]:
        assert "Upgrade Warpglass" in warpglass(*command, REPORT, status=1).stderr, command


def test_a_report_of_a_newer_database_engine_says_so_too():
    content = bytearray(kept("both.warpglass"))
    content[12] = 90
    Path("r.warpglass").write_bytes(content)
    assert "Upgrade Warpglass" in warpglass("stats", status=1).stderr
