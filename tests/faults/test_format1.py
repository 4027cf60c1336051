"""Every later version must open the files of tests/data/format1. Never make them again."""

from pathlib import Path

import duckdb
import pytest
from faults.journals import kept
from harness import rows, scalar, tuples, warpglass
from record.recorder.tour_checks import check_copies, check_kernels, check_order

# Which frames are the user's own is a judgement, which may improve.
JUDGED_VIEWS, JUDGED_COLUMNS = {"stack_sites"}, {"is_own"}


def unpack(name):
    Path(name).write_bytes(kept(name))
    return name.removesuffix(".journal")


def digests_sql(report, with_ids):
    """For each view of the file, its number of rows and a sum over all their values."""
    views = report.execute(
        "SELECT table_name, list(column_name ORDER BY column_index) FROM duckdb_columns() "
        "WHERE schema_name = 'main' AND NOT internal GROUP BY 1"
    ).fetchall()
    selects = []
    for view, columns in views:
        values = ", ".join(
            f"coalesce(\"{name}\"::VARCHAR, 'null')"
            for name in columns
            if name not in JUDGED_COLUMNS and (with_ids or not ("_" + name).endswith("_id"))
        )
        digest = f"sum(md5_number(concat_ws('|', '', {values})) % 1000000007)::BIGINT"
        if view not in JUDGED_VIEWS:
            selects.append(f"SELECT '{view}' AS name, count(*) AS n, {digest} AS sum FROM {view}")
    return f"FROM ({' UNION ALL '.join(selects)}) ORDER BY name"


def assert_same_views(path, original, with_ids):
    """The original's own views, which were written with it, say what is expected."""
    with duckdb.connect(original, read_only=True) as report:
        sql = digests_sql(report, with_ids)
        expected = report.execute(sql).fetchall()
    assert tuples(path, sql) == expected
    return {view for view, count, _ in expected if count > 0}


def test_a_report_has_all_its_views_with_all_their_values():
    filled = set()
    for name in ("both.warpglass", "timeline.warpglass", "flight.warpglass"):
        filled |= assert_same_views(unpack(name), name, with_ids=True)
    assert filled >= {
        *("runs", "processes", "kernels", "memory_ops", "api_calls", "ranges", "marks", "losses"),
        *("cpu_samples", "stack_frames", "thread_states", "gpu_samples", "gpu_ranges"),
        *("kernel_metrics", "instruction_metrics", "graph_launches", "open_calls"),
    }


@pytest.mark.parametrize("name", ["timeline.warpglass", "flight.warpglass"])
def test_a_journal_gives_the_report_that_it_gave_at_first(name):
    Path("first.warpglass").write_bytes(kept(name))
    assert_same_views(unpack(f"{name}.journal"), "first.warpglass", with_ids=False)


def test_the_values_are_those_of_the_programs():
    report = unpack("both.warpglass")
    assert tuples(report, "SELECT kind FROM runs ORDER BY id") == [("timeline",), ("counters",)]
    assert "copy_width" in warpglass("details", "--summary", report).stdout
    timeline = unpack("timeline.warpglass")
    for check in (check_kernels, check_copies, check_order):
        check(timeline)


def test_a_journal_of_counters():
    report = unpack("counters.warpglass.journal")
    assert rows(report, "FROM losses") == []
    # 24 blocks of 64 threads are 48 warps, and each runs each instruction once.
    counts = (
        "SELECT DISTINCT value FROM instruction_metrics WHERE metric = 'smsp__sass_inst_executed'"
    )
    assert tuples(report, counts) == [(48,)]
    time_sql = "SELECT value FROM kernel_metrics WHERE metric = 'gpu__time_duration.sum'"
    assert 500 < scalar(report, time_sql) < 50_000
