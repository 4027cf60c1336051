"""`--keep-last`, on a program that uses only NVTX."""

import json
import signal
import time
from pathlib import Path

import pytest
from harness import notices, scalar, tuples, wait_for, warpglass
from live.programs import SERVING
from live.running import running, tell

REPORT = "r.warpglass"


def flight(*arguments):
    return running("profile", "-o", "r", "--keep-last", *arguments)


def ranges(report=REPORT):
    return dict(tuples(report, "SELECT name, end_ns IS NOT NULL FROM ranges"))


def state():
    (session,) = json.loads(warpglass("sessions", "--format", "json").stdout)
    return session["state"], session["windows"]


def test_stop_writes_only_the_recent_past():
    with flight(1.5, SERVING) as program:
        for line in [
            "push serving",
            "start request",
            "range old",
            "worker ends",
            "range wait 2200",
        ]:
            tell(program, line)
        tell(program, "worker ends")
        tell(program, "end")
        assert Path(REPORT + ".journal").stat().st_size < 100
        warpglass("stop")
        assert ranges() == {"serving": False, "request": True, "wait": True, "worker": True}
        assert scalar(REPORT, "SELECT count(*) FROM ranges WHERE name = 'worker'") == 1
        assert scalar(REPORT, "SELECT count(*) FROM processes WHERE command = ''") == 0
        assert scalar(REPORT, "SELECT duration_ns FROM runs") >= 1.5e9
        warpglass("start")
        tell(program, "range again")
    assert ranges("r.2.warpglass") == {"serving": False, "again": True}


def test_a_busy_history_has_no_holes():
    with flight(0.5, SERVING, "busy"):
        time.sleep(1.5)
        warpglass("stop")
    sizes = "SELECT count(*) FROM ranges WHERE name = 'item' GROUP BY parent_id ORDER BY parent_id"
    assert set(tuples(REPORT, sizes)[1:-1]) == {(100,)}
    assert scalar(REPORT, "SELECT count(*) FROM ranges WHERE end_ns IS NULL") <= 2


def test_memory_has_a_limit_too():
    with flight(600, "--keep-at-most", 1, SERVING, "busy"):
        time.sleep(3)
        warpglass("stop")
    assert "filled its 1 MB" in notices(REPORT)


def test_a_crash_writes_the_history():
    with flight(30, SERVING) as program:
        for line in ["range before", "push fatal", "crash"]:
            tell(program, line)
    assert program.returncode == -signal.SIGKILL
    assert ranges() == {"before": True, "fatal": False}
    assert "signal 9" in scalar(REPORT, "SELECT cut FROM runs")


def test_a_workers_crash_writes_it_while_the_parent_runs_on():
    with flight(30, SERVING) as program:
        tell(program, "worker crashes")
        wait_for(Path(REPORT).exists)
        assert ranges() == {"worker": False}
        assert "crashed" in notices(REPORT)


@pytest.mark.parametrize("slow", ["range step 1200", "push step", "start step"])
def test_a_range_past_its_limit_writes_it_once(slow):
    with flight(30, "--range-limit", "step=1", SERVING) as program:
        for line in ["range step", "range other 1100"]:
            tell(program, line)
        assert state() == ("keeping", 0)
        tell(program, slow)
        wait_for(Path(REPORT).exists)
        assert "range step passed its limit of 1 s" in notices(REPORT)
        assert scalar(REPORT, "SELECT count(*) FROM ranges") == 3
        tell(program, "range later 300")
        assert state() == ("keeping", 1)
    assert "later" in ranges("r.2.warpglass")


def test_a_step_that_is_always_slow_writes_ten_reports():
    with flight(30, "--range-limit", "step=0.05", SERVING) as program:
        tell(program, "range step 100")
        for window in range(2, 12):
            wait_for(Path(f"r.{window}.warpglass.journal").exists)
            tell(program, "range step 100")
        tell(program, "range later 300")
        warpglass("stop")
    assert "passed its limit" in notices("r.10.warpglass")
    assert ranges("r.11.warpglass") == {"step": True, "later": True}
    assert "passed its limit" not in notices("r.11.warpglass")


def test_a_hang_that_is_older_than_the_history():
    with flight(0.2, SERVING) as program:
        tell(program, "hang")
        time.sleep(1.2)
        shown = warpglass("stop").stderr
    (line,) = [line for line in shown.splitlines() if "all-reduce" in line]
    assert "pthread_mutex_lock" in line
    assert scalar(REPORT, "SELECT age_ns FROM open_calls WHERE name = 'pthread_mutex_lock'") > 1e9


@pytest.mark.parametrize(
    "options",
    [
        ["--keep-last", "0"],
        ["--keep-last", "5s"],
        ["--keep-last", "5", "--range-limit", "step"],
        ["--keep-last", "5", "--keep-at-most", "0"],
        ["--range-limit", "step=1"],
    ],
)
def test_bad_options(options):
    assert options[-2] in warpglass("profile", *options, "true", status=2).stderr
