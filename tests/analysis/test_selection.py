"""The view `steps`, and the parts that --steps and --time choose."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from analysis.programs import MS, Program, analysis, recording
from harness import DATA, rows, scalar, tuples, unpacked, warpglass

STEPS = 10


@pytest.fixture
def report() -> Path:
    """Start-up, a slow first step, and a host far ahead. Step N's kernel takes 50 + N ms."""
    program = Program()
    program.launch(30 * MS, "initialize")
    for step in range(1, STEPS + 1):
        with program.range("step"):
            program.launch((300 if step == 1 else 50 + step) * MS, "forward")
            program.launch(MS, "finish")
    program.wait()
    return program.save()


def forward_ms(report: Path, *options: str) -> list[int]:
    sql = "SELECT duration_ns // 1000000 FROM kernels WHERE name LIKE '%forward%' ORDER BY start_ns"
    return [ms for (ms,) in tuples(report, sql, *options)]


def test_the_view_has_the_steps_of_the_analysis(report: Path) -> None:
    steps = rows(report, "FROM steps")
    assert [(step["id"], step["process_id"], step["kind"], step["sort"]) for step in steps] == [
        (number, 1, "warm-up" if number == 1 else "steady", "step")
        for number in range(1, STEPS + 1)
    ]
    assert steps[0]["start_ns"] == pytest.approx(30 * MS, rel=0.001)
    assert [step["start_ns"] for step in steps[1:]] == [step["end_ns"] for step in steps[:-1]]
    found = analysis(report)
    assert found["steady_ns"] == steps[-1]["end_ns"] - steps[1]["start_ns"]
    assert (found["steps"]["p50_ns"], found["steps"]["p99_ns"]) == (
        steps[5]["duration_ns"],
        steps[-1]["duration_ns"],
    )


def test_start_up_and_warm_up_are_in_no_table(report: Path) -> None:
    found = analysis(report)
    assert {kernel["short_name"]: kernel["launches"] for kernel in found["kernels"]} == {
        "forward": STEPS - 1,
        "finish": STEPS - 1,
    }
    assert found["operators"][0]["total_ns"] == found["steady_devices"][0]["kernel_ns"]


def test_old_and_imported_reports_have_steps() -> None:
    assert scalar(recording("sync"), "SELECT count(*) FROM steps") == 200
    job = unpacked("formats/torchrun_nccl.warpglass.gz")
    assert tuples(job, "SELECT max(id) FROM steps GROUP BY process_id") == [(12,), (12,)]
    assert (
        scalar(job, "SELECT count(*) FROM kernels WHERE name LIKE 'nccl%'", "--steps", "3:5") == 6
    )
    trace = DATA / "analysis" / "traces" / "empty_last_step.json"
    assert tuples(trace, "SELECT id, kind, duration_ns FROM steps") == [(1, "steady", 10_100_000)]


@pytest.mark.parametrize(
    ("option", "value", "expected_ms"),
    [
        ("--steps", "steady", list(range(52, 61))),
        ("--steps", "1", [300]),
        ("--steps", "3:4", [53, 54]),
        ("--steps", "9:", [59, 60]),
        ("--steps", "10:99", [60]),
        ("--time", "0.35:0.4", [52, 53]),
        ("--time", ":0.1", [300]),
    ],
)
def test_a_part_holds_its_gpu_work_and_the_launches(
    report: Path, option: str, value: str, expected_ms: list[int]
) -> None:
    assert forward_ms(report, option, value) == expected_ms
    linked = """SELECT count(*) FROM kernels k JOIN api_calls c ON c.id = k.api_call_id
        JOIN ranges r ON r.start_ns <= c.start_ns AND c.start_ns < r.end_ns
        WHERE short_name = 'forward'"""
    assert scalar(report, linked, option, value) == len(expected_ms)


def test_steps_keep_their_numbers_in_a_part(report: Path) -> None:
    assert tuples(report, "SELECT id FROM steps", "--steps", "3:4") == [(3,), (4,)]
    assert tuples(report, "SELECT id FROM steps", "--time", "0.35:0.4") == [(2,), (3,)]


def test_each_reading_command_shows_the_same_part(report: Path) -> None:
    part = ("--steps", "3:4")
    kernel_ns = (53 + 54 + 2) * MS
    found = analysis(report, *part)
    assert (found["part"], found["steps"]["count"]) == ("steps 3 to 4", 2)
    assert found["wall_ns"] == pytest.approx(kernel_ns, rel=0.001)
    stats = warpglass("stats", "-q", "-r", "cuda_gpu_kern_sum", "-f", "json", *part, report).stdout
    assert sum(row["Total Time (ns)"] for row in json.loads(stats)) == kernel_ns
    ranks = json.loads(warpglass("ranks", "-f", "json", *part, report).stdout)
    assert list(ranks["ranks"][0].values()).count(kernel_ns) == 1
    diff = json.loads(warpglass("diff", "-f", "json", *part, report, report).stdout)
    assert diff["times"][0]["before_ns"] == found["wall_ns"]


def test_exports_hold_the_part_and_its_steps(report: Path) -> None:
    for name in ("part.json", "part.sqlite", "part.parquet", "part.html"):
        warpglass("export", "--steps", "3:4", "-o", name, report)
    assert forward_ms(Path("part.json")) == forward_ms(Path("part.sqlite")) == [53, 54]
    with closing(sqlite3.connect("part.sqlite")) as exported:
        assert exported.execute("SELECT id, kind FROM WARPGLASS_STEPS").fetchall() == [
            (3, "steady"),
            (4, "steady"),
        ]
    assert Path("part.parquet/steps.parquet").exists()
    assert "initialize" not in Path("part.json").read_text().split("traceEvents")[1]


@pytest.mark.parametrize("part", ["--steps=3:4", "--time=0.35:0.6"])
def test_a_sqlite_export_of_a_part_is_read_as_that_part(report: Path, part: str) -> None:
    warpglass("export", part, "-o", "part.sqlite", report)
    exported = Path("part.sqlite")
    assert rows(exported, "FROM steps") == rows(report, "FROM steps", part)
    found, chosen = analysis(exported), analysis(report, part)
    for key in ("part", "wall_ns", "steady_ns", "steps"):
        assert found[key] == chosen[key]
    assert "is an excerpt" in warpglass("stats", exported).stderr


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--steps", "0"], 2, "The first step is 1"),
        (["--steps", "5:3"], 2, "--steps takes"),
        (["--time", "1"], 2, "--time takes"),
        (["--time", "nan:inf"], 2, "--time takes"),
        (["--steps", "1", "--time", "0:1"], 2, "not both"),
        (["--steps", "11"], 1, "has 10 steps"),
        (["--time", "5:6"], 1, "the recording lasts"),
    ],
)
def test_a_wrong_choice_is_explained(
    report: Path, options: list[str], status: int, message: str
) -> None:
    assert message in warpglass("stats", *options, report, status=status).stderr
