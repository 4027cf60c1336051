"""What all reading commands share: finding the report, and leaving nothing behind."""

import gzip
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from faults.journals import kept
from harness import WARPGLASS, in_background, scalar, warpglass
from report.formats.foreign_files import nsys_tables, write_sqlite
from ui.viewer.serving import Viewer

ENDLESS = "SELECT * FROM range(1000000000000)"


@pytest.fixture
def scratch():
    Path("scratch").mkdir()
    return {"TMPDIR": str(Path("scratch").absolute())}


def journal(length=None):
    path = Path("r.warpglass.journal")
    path.write_bytes(kept("timeline.warpglass.journal")[:length])
    return path


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGPIPE])
def test_an_interrupted_command_leaves_no_scratch(scratch, ending):
    trace = write_sqlite("t.sqlite", nsys_tables())
    with in_background("query", "-f", "csv", trace, ENDLESS, env=scratch) as query:
        assert query.stdout.readline() == "range\n"
        assert os.listdir("scratch") != []
        if ending == signal.SIGPIPE:
            query.stdout.close()
        else:
            query.send_signal(ending)
        assert query.wait(120) == -ending
        assert query.stderr.read() == ""
    assert os.listdir("scratch") == []


def test_nohup_holds():
    trace = write_sqlite("t.sqlite", nsys_tables())
    command = ["nohup", WARPGLASS, "query", "-f", "json", trace, "FROM range(100000)"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as query:
        first = query.stdout.read(1)
        query.send_signal(signal.SIGHUP)
        assert len(json.loads(first + query.stdout.read())) == 100000
    assert query.returncode == 0


def test_a_journals_name_still_works_once_its_report_is_built():
    path = journal()
    kernels = scalar(path, "SELECT count(*) FROM kernels")
    assert not path.exists()
    assert scalar(path, "SELECT count(*) FROM kernels") == kernels > 0


def test_statistics_say_that_a_recording_was_cut():
    path = journal(-1)
    assert "the recording was cut: the recorder was killed" in warpglass("stats", path).stderr
    assert warpglass("stats", "-q", "r").stderr == ""


def test_statistics_are_written_beside_an_imported_file():
    Path("runs").mkdir()
    trace = write_sqlite("runs/t.sqlite", nsys_tables())
    result = warpglass("stats", "-r", "cuda_gpu_kern_sum,mpi_event_sum", "-o", ".", trace)
    assert "scale" in Path("runs/t_cuda_gpu_kern_sum.csv").read_text()
    assert "runs/t.sqlite holds no such events" in result.stderr


def test_a_faulty_statistic_writes_no_file():
    trace = write_sqlite("t.sqlite", nsys_tables())
    Path("mine.sql").write_text("SELECT absent FROM kernels")
    assert "absent" in warpglass("stats", "-r", "mine.sql", "-o", "out", trace, status=1).stderr
    assert not Path("out_mine.csv").exists()


def test_the_viewer_lists_a_folder_that_holds_a_broken_archive():
    write_sqlite("t.sqlite", nsys_tables())
    Path("logs.gz").write_bytes(gzip.compress(b"log")[:-9])
    with Viewer() as viewer:
        assert len(viewer.get("reports")["reports"]) == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a folder any group")
def test_a_report_takes_the_group_that_its_folder_passes_on(scratch):
    Path("team").mkdir()
    os.chown("team", -1, 4242)
    os.chmod("team", 0o2775)
    trace = write_sqlite("t.sqlite", nsys_tables())
    for folder, group in [("team/", 4242), ("./", os.getegid())]:
        warpglass("import", trace, "-o", folder, env=scratch)
        status = os.stat(folder + "t.warpglass")
        assert (status.st_gid, status.st_nlink) == (group, 1)


def test_a_report_is_not_taken_for_a_statement():
    warpglass("import", write_sqlite("t.sqlite", nsys_tables()))
    assert "one quoted statement" in warpglass("query", "t.warpglass", status=2).stderr
