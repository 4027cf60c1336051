"""`--keep-last`, on a program that uses only NVTX."""

import contextlib
import os
import signal
from pathlib import Path

import pytest
from harness import in_background, notices, scalar, tuples, wait_for, warpglass
from record.live.programs import SERVING
from record.live.running import running, tell
from record.recorder.progress import let_pass, sessions, wait_for_sweep
from record.recorder.running import ANNOTATED, JOURNAL, REPORT, is_asleep, stall, started

# Seconds of history that no test outlasts.
EVERYTHING = 3600


def flight(*arguments):
    return running("profile", "-o", "r", "--keep-last", *arguments)


def ranges(report=REPORT):
    return dict(tuples(report, "SELECT name, end_ns IS NOT NULL FROM ranges"))


def state():
    (session,) = sessions()
    return session["state"], session["windows"]


def awaits_answer(command):
    with contextlib.suppress(FileNotFoundError):
        files = [str(fd.readlink()) for fd in Path(f"/proc/{command.pid}/fd").iterdir()]
        return any(file.startswith("socket:") for file in files) and is_asleep(command.pid)


def stop_stalled(recorder):
    """The order is there as the recorder wakes, so its history has no time to move on."""
    (name,) = os.listdir(os.environ["WARPGLASS_SESSIONS"])
    with in_background("stop", "--session", name) as stop:
        wait_for(lambda: awaits_answer(stop))
        recorder.send_signal(signal.SIGCONT)
        assert stop.wait(120) == 0


def test_stop_writes_only_the_recent_past():
    with flight(1.5, SERVING) as program:
        for line in ["push serving", "start request", "range old", "worker ends"]:
            tell(program, line)
        # These reach the history with one write, and their segment ends with the next.
        for seconds in (0.1, 0.1, 1.6):
            let_pass(seconds)
        tell(program, "range wait 2200")
        stall(program)
        tell(program, "worker ends")
        tell(program, "end")
        assert JOURNAL.stat().st_size < 100
        stop_stalled(program)
        assert ranges() == {"serving": False, "request": True, "wait": True, "worker": True}
        assert scalar(REPORT, "SELECT count(*) FROM ranges WHERE name = 'worker'") == 1
        assert scalar(REPORT, "SELECT count(*) FROM processes WHERE command = ''") == 0
        assert scalar(REPORT, "SELECT duration_ns FROM runs") >= 1.5e9
        warpglass("start")
        tell(program, "range again")
    assert ranges("r.2.warpglass") == {"serving": False, "again": True}


def test_a_busy_history_has_no_holes():
    with flight(0.5, SERVING, "busy"):
        let_pass(1.5)
        warpglass("stop")
    sizes = "SELECT count(*) FROM ranges WHERE name = 'item' GROUP BY parent_id ORDER BY parent_id"
    assert set(tuples(REPORT, sizes)[1:-1]) == {(100,)}
    assert scalar(REPORT, "SELECT count(*) FROM ranges WHERE end_ns IS NULL") <= 2


def test_memory_has_a_limit_too():
    with flight(EVERYTHING, "--keep-at-most", 1, ANNOTATED, "burst", 400_000) as program:
        tell(program)
        wait_for_sweep()
        warpglass("stop")
    assert "filled its 1 MB" in notices(REPORT)


def test_a_crash_writes_the_history():
    with flight(EVERYTHING, SERVING) as program:
        for line in ["range before", "push fatal", "crash"]:
            tell(program, line)
    assert program.returncode == -signal.SIGKILL
    assert ranges() == {"before": True, "fatal": False}
    assert "signal 9" in scalar(REPORT, "SELECT cut FROM runs")


def test_a_workers_crash_writes_it_while_the_parent_runs_on():
    with flight(EVERYTHING, SERVING) as program:
        tell(program, "worker crashes")
        wait_for(Path(REPORT).exists)
        assert ranges() == {"worker": False}
        assert "crashed" in notices(REPORT)


@pytest.mark.parametrize("slow", ["range step 1200", "push step", "start step"])
def test_a_range_past_its_limit_writes_it_once(slow):
    with flight(EVERYTHING, "--range-limit", "step=1", SERVING) as program:
        for line in ["range step", "range other 1100"]:
            tell(program, line)
        assert state() == ("keeping", 0)
        tell(program, slow)
        wait_for(Path(REPORT).exists)
        assert "range step passed its limit of 1 s" in notices(REPORT)
        assert scalar(REPORT, "SELECT count(*) FROM ranges") == 3
        # The next history begins with the sweep after this one's end.
        wait_for_sweep()
        tell(program, "range later")
        let_pass(0.3)
        assert state() == ("keeping", 1)
    assert "later" in ranges("r.2.warpglass")


def test_a_history_is_written_at_once_where_only_a_worker_is_left():
    launcher = ("sh", "-c", 'exec 3<&0; "$0" <&3 &', SERVING)
    with flight(EVERYTHING, "--range-limit", "step=0.05", *launcher) as program:
        wait_for(lambda: "runs on" in Path("recorder.log").read_text())
        tell(program, "range step 100")
        wait_for(Path(REPORT).exists)
        wait_for(lambda: state() == ("keeping", 1))
        assert warpglass("stop").stdout.strip().endswith("r.2.warpglass")
    assert "passed its limit" in notices(REPORT)


def test_a_capture_range_with_no_end_gets_a_new_history():
    capture = ("-c", "nvtx", "-p", "first", "--capture-range-end", "none")
    with flight(EVERYTHING, "--range-limit", "step=0.05", *capture, SERVING) as program:
        for line in ("range first", "range step 100"):
            tell(program, line)
        wait_for(Path("r.2.warpglass.journal").exists)
        tell(program, "range later")
    assert "later" in ranges("r.2.warpglass")


def test_a_step_that_is_always_slow_writes_ten_reports():
    with flight(EVERYTHING, "--range-limit", "step=0.05", SERVING) as program:
        tell(program, "range step 100")
        for window in range(2, 12):
            wait_for(Path(f"r.{window}.warpglass.journal").exists)
            tell(program, "range step 100")
        let_pass(0.3)
        warpglass("stop")
    assert "passed its limit" in notices("r.10.warpglass")
    assert ranges("r.11.warpglass") == {"step": True}
    assert "passed its limit" not in notices("r.11.warpglass")


def is_stuck(pid):
    threads = Path(f"/proc/{pid}/task").iterdir()
    return any((t / "comm").read_text() == "stuck\n" and is_asleep(t.name) for t in threads)


def test_a_hang_that_is_older_than_the_history():
    with flight(0.2, SERVING) as program:
        tell(program, "hang")
        (session,) = sessions()
        wait_for(lambda: is_stuck(session["pid"]))
        let_pass(1.2)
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
        ["--write-on", "hang"],
        ["--keep-last", "5", "--hang-after", "1"],
        ["--keep-last", "5", "--write-on", "slow"],
        ["--keep-last", "5", "--write-on", "hang", "--hang-after", "0"],
    ],
)
def test_bad_options(options):
    assert options[-2] in warpglass("profile", *options, "true", status=2).stderr


def test_a_history_that_begins_inside_idle_ranges_has_each_once():
    options = ["--keep-last", 0.2, "--start-later", "--session-new", "s"]
    with started(*options, ANNOTATED, "idles") as recorder:
        warpglass("start", "--session", "s")
        let_pass(0.6)
        report = warpglass("stop", "--session", "s").stdout.strip()
        names = tuples(report, "SELECT name FROM ranges ORDER BY name")
        assert names == [("child",), ("inner",), ("outer",), ("started",)]
        recorder.communicate()
