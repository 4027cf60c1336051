"""The tools of `warpglass mcp`, on recordings from an H100 and on generated reports."""

import json
import os
import shutil
from pathlib import Path

import pytest
from analysis.models import account, transformer
from analysis.programs import US, analysis, loop, recording
from faults.journals import kept
from harness import TEXTBOOK, tuples, unpacked
from report.formats.foreign_files import training_events, write_trace
from report.formats.job_traces import write_job
from ui.mcp.clients import connected, connected_officially

BOOK = str(TEXTBOOK)


@pytest.fixture
def client(in_scratch_folder):
    with connected() as client:
        yield client


def all_pages(client, tool, key, **arguments):
    rows, offset = [], 0
    while offset is not None:
        page = client.call(tool, offset=offset, **arguments)
        rows += page[key]
        offset = page.get("next_offset")
    return rows


def test_the_official_client_goes_from_a_slow_report_to_a_confirmed_fix():
    recording("matmul-naive")
    with connected_officially() as client:
        (listed,) = client.call("list_reports")["reports"]
        top = client.call("findings", report=listed["report"])["findings"][0]
        hottest = client.call("hot_lines", report=listed["report"], kernel=top["kernel"])
        assert client.bytes_read < 6000
        assert top["rule"] == "small-tiles" and top["speedup"] > 2 and top["gain"]
        assert top["location"].items() <= hottest["places"][0].items()

        fixed = recording("matmul-registers").name
        change = client.call("diff", before=listed["report"], after=fixed)
        assert change["verdict"]["outcome"] == "faster"
        assert (top["rule"], "fixed") in [
            (each["rule"], each["state"]) for each in change["findings"]
        ]

        assert "list_reports" in client.error("findings", report="absent")
        assert {"breakdown", "memory", "what_if", "sql", "explain"} <= client.tools.keys()
        assert "record" not in client.tools


def test_a_job_gets_its_own_verdict_and_notes(client):
    report = unpacked("formats/torchrun_nccl.warpglass.gz").name
    found = client.call("findings", report=report)
    assert "A straggler limits the job" in found["verdict"]
    assert "Communication limits" not in found["verdict"]
    Path(write_job("part"), "rank3.json").unlink()
    assert "3 of the job's 4 ranks" in str(client.call("findings", report="part")["caveats"])


@pytest.mark.parametrize("term", ["floor", "Unexplained", "Of peak", "Late", "Bus Bandwidth"])
def test_the_words_of_the_output_are_explained(client, term):
    assert term.lower() in str(client.call("explain", term=term)).lower()


@pytest.mark.parametrize(("case", "table"), [("pageable", "copies"), ("starved", "idle")])
def test_diff_shows_the_table_that_changed_most(client, case, table):
    before, after = (recording(name).name for name in (case, f"{case}-fixed"))
    assert client.call("diff", before=before, after=after)["table"] == table


def test_findings_and_questions_are_those_of_analyze(client):
    report = recording("pairs/attention")
    (expected, *_), (given, *_) = analysis(report)["findings"], client.call("findings")["findings"]
    for key in ("rule", "location", "advice", "gain"):
        assert given[key] == expected[key]
    assert given["speedup"] == pytest.approx(expected["speedup"], rel=1e-3)
    assert client.bytes_read < 3000

    question = "kernel:softmax=2x"
    (answer,) = client.call("what_if", questions=[question])["answers"]
    assert answer["gain"] == analysis(report, "--what-if", question)["what_if"][0]["gain"]
    totals = [row["total_ns"] for row in all_pages(client, "kernels", "kernels", limit=2)]
    assert totals == [kernel["total_ns"] for kernel in analysis(report)["kernels"]]


def test_times_are_those_of_one_step(client):
    loop(lambda program, _: program.launch(1000 * US, "work"), 40)
    reply = client.call("what_if", questions=["kernel:work=2x"])
    (answer,) = reply["answers"]
    assert reply["time_of"] == "one step"
    assert reply["time_ns"] == pytest.approx(1000 * US, rel=0.05)
    assert [value for key, value in answer.items() if key.endswith("_ns")] == [
        pytest.approx(500 * US, rel=0.05)
    ]
    reply = client.call("findings", report=str(recording("pairs/attention")))
    top = reply["findings"][0]
    assert reply["time_ns"] / top["time_after_ns"] == pytest.approx(top["speedup"], rel=1e-3)
    assert reply["floor_ns"] < reply["time_ns"]


def test_every_row_of_changed_counters_names_its_kernel(client):
    before, after = (str(recording(f"matmul-{name}")) for name in ("naive", "coalesced"))
    rows = all_pages(client, "diff", "changes", before=before, after=after, table="counters")
    assert len(rows) > 3 and all(row["Kernel"] for row in rows)


def test_a_journal_is_read_and_left_alone(client):
    journal = Path("job/cut.warpglass.journal")
    journal.parent.mkdir()
    journal.write_bytes(kept("timeline.warpglass.journal"))
    for tool, arguments in [
        ("kernels", {"report": "job/cut"}),
        ("sql", {"report": "job", "sql": "SELECT count(*) > 0 FROM kernels"}),
    ]:
        reply = client.call(tool, **arguments)
        assert f"{journal} is the journal of an interrupted" in reply["notices"][0]
    assert reply["rows"] == [[True]]
    assert "journal" in client.call("list_reports", folder="job")["reports"][0]["holds"]
    assert list(Path().rglob("*.*")) == [journal]
    assert journal.read_bytes() == kept("timeline.warpglass.journal")


def test_a_trace_is_converted_once_for_each_version(in_scratch_folder):
    scratch = Path("scratch").absolute()
    scratch.mkdir()
    write_trace("t.json", training_events())
    with connected(env={"TMPDIR": str(scratch)}) as client:
        assert client.call("kernels", report="t.json")["kernels"]
        (converted,) = scratch.rglob("t.warpglass")
        written = converted.stat().st_mtime_ns
        assert client.call("sql", report="t.json", sql="FROM kernels")["rows"]
        assert [path.stat().st_mtime_ns for path in scratch.rglob("t.warpglass")] == [written]
        Path("t.json").write_text('{"traceEvents": [{"ph": "X", "na')
        assert "cut short" in client.error("kernels", report="t.json")


def test_breakdown_and_memory_are_those_of_their_commands(client):
    report = transformer("model")
    rows = all_pages(client, "breakdown", "rows", by="operator", phase="forward", limit=2)
    expected = account("breakdown", report, "--by=operator", "--phase=forward")["rows"]
    assert [(x["name"], x["time_ns"]) for x in rows] == [
        (x["name"], x["time_ns"]) for x in expected
    ]
    assert {"phase", "module"} <= {row["by"] for row in client.call("breakdown")["rows"]}
    report = recording("pairs/attention")
    memory = client.call("memory", by="line")
    assert memory["peak"]["in_use_bytes"] == account("memory", report)["peak_bytes"]
    assert sum(owner["share"] for owner in memory["owners"]) == pytest.approx(1, abs=0.01)


def test_a_kernels_details_sections_and_instructions(client):
    page = client.call("kernel_details", report=BOOK)
    top = page["measurements"][0]
    assert (top["kernel"], top["findings"][0]["location"]["line"]) == ("copy_strided", 23)
    assert (page["total"], page["next_offset"]) == (19, 2) and "Occupancy" in top["sections"]
    (again,) = client.call("kernel_details", report=BOOK, id=top["id"], section="Occupancy")[
        "measurements"
    ]
    assert again["sections"][0]["values"]
    places = client.call("hot_lines", report=BOOK, kernel="copy_strided", sass=True)["places"]
    assert "sass" in places[0] and places[0]["share"] >= places[1]["share"]
    heaviest = client.call("hot_lines", report=BOOK)
    assert heaviest["id"] == top["id"] and "of 19 measurements" in heaviest["notices"][0]
    assert "copy_strided" in client.error("hot_lines", report=BOOK, kernel="--help")


def test_sql_is_exact_paged_and_only_reads(client):
    sql = "SELECT short_name, NULL, duration_ns / 7 FROM kernels ORDER BY id"
    rows = all_pages(client, "sql", "rows", report=BOOK, sql=sql, limit=7)
    assert list(map(tuple, rows)) == tuples(BOOK, sql)
    many = client.call("sql", report=BOOK, sql="SELECT repeat('x', 100000) FROM range(5000)")
    assert len(json.dumps(many)) < 6000 and "first 1000 rows" in many["notices"][0]
    assert ["kernels"] in all_pages(client, "sql", "rows", report=BOOK, sql="SHOW TABLES")
    assert client.call("sql", report=BOOK, sql="DESCRIBE kernels")["rows"][0][0] == "id"
    Path("mine.csv").write_text("private")
    for sql in ("COPY kernels TO 'out.csv'", "FROM read_text('mine.csv')", "DROP VIEW kernels"):
        assert "Send one statement that reads" in client.error("sql", report=BOOK, sql=sql)
    assert os.listdir() == ["mine.csv"]


def test_traces_and_jobs_are_listed_and_read(client):
    write_trace("t.json", training_events())
    write_job(Path("job"), ranks=2, slow_rank=1)
    shutil.copy(TEXTBOOK, "-book.warpglass")
    Path("broken.warpglass").write_text("no report")
    Path("notes.txt").touch()
    Path("cut.gz").write_bytes(b"\x1f\x8b\x08 and no more")
    Path("circle").symlink_to("circle")
    names = {row["report"] for row in client.call("list_reports")["reports"]}
    assert names == {"t.json", "job", "-book.warpglass", "broken.warpglass"}
    assert client.call("list_reports", folder="job")["reports"]
    assert client.call("kernels", report="-book")["kernels"]
    assert "straggler" in [x["rule"] for x in client.call("findings", report="job")["findings"]]
    ranks = "SELECT count(DISTINCT rank) FROM processes"
    assert client.call("sql", report="job", sql=ranks)["rows"] == [[2]]
    assert client.error("breakdown", report="t.json", module="absent").count("/") == 0


def test_a_report_that_is_recorded_again_is_read_again(client):
    for steps in (10, 20):
        loop(lambda program, _: program.launch(100 * US), steps)
        assert client.call("sql", report="app", sql="SELECT count(*) FROM kernels")["rows"] == [
            [steps]
        ]


def test_a_name_is_data(client):
    name = 'evil"}\n\x1b[2J\u202e' + "x" * 5000
    loop(lambda program, _: program.launch(100 * US, name), command=name)
    for reply in (
        client.call("kernels")["kernels"][0]["kernel"],
        client.call("findings")["command"],
    ):
        assert reply.startswith('evil"}  [2J xxx') and reply.endswith("x…") and len(reply) < 1100


def test_an_error_says_what_to_do(client):
    os.mkfifo("pipe.json")
    for tool, arguments, advice in [
        ("findings", {}, "record one"),
        ("findings", {"report": "pipe.json"}, "not a regular file"),
        ("findings", {"path": BOOK}, "It takes report, range"),
        ("findings", {"report": "a\0b"}, "takes a string"),
        ("findings", {"report": BOOK, "limit": -1}, "a whole number"),
        ("findings", {"report": BOOK, "offset": 999}, "smaller `offset`"),
        ("findings", {"report": BOOK, "steps": "soon"}, "takes steady"),
        ("diff", {"before": BOOK}, "give `after`"),
        ("breakdown", {"by": "layer"}, "one of phase, family"),
        ("what_if", {"report": BOOK, "questions": "graph"}, "a list"),
        ("explain", {"term": "--drian"}, "drain"),
        ("list_reports", {"folder": "absent"}, "Paths start from"),
    ]:
        assert advice in client.error(tool, **arguments)
