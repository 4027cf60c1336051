"""However the program or the recorder ends, the other is unharmed and the report opens."""

import os
import signal
import time

import pytest
from harness import scalar, tuples, wait_for, warpglass
from record.recorder.progress import so_far, wait_for_journal
from record.recorder.running import (
    ANNOTATED,
    JOURNAL,
    REPORT,
    count_ranges,
    kill_program,
    profile,
    send,
    stall,
    started,
)


def assert_cut_but_whole(reason):
    summary = warpglass("stats", REPORT)
    assert "finished" in summary.stdout
    assert count_ranges("finished") == 1000
    assert tuples(REPORT, "SELECT name FROM ranges WHERE end_ns IS NULL") == [("unfinished",)]
    assert reason in scalar(REPORT, "SELECT cut FROM runs")
    assert not JOURNAL.exists()


@pytest.mark.parametrize(
    ("end", "status", "reason"),
    [
        (lambda recorder: os.killpg(recorder.pid, signal.SIGINT), -signal.SIGINT, "signal 2"),
        (lambda recorder: recorder.terminate(), -signal.SIGTERM, "signal 15"),
        (lambda recorder: send(recorder, "c"), -signal.SIGABRT, "signal 6"),
        (lambda recorder: send(recorder, "q"), 0, "_exit"),
        (lambda recorder: send(recorder, "Q"), 0, "_exit"),
        (kill_program, -signal.SIGKILL, "signal 9"),
    ],
    ids=["ctrl-c", "terminate", "crash", "_exit", "quick_exit", "kill"],
)
def test_the_program_dies(end, status, reason):
    with started(ANNOTATED, "dies", 1000) as recorder:
        end(recorder)
        assert recorder.wait(60) == status
        assert "Still open at the end: unfinished" in recorder.stderr.read()
    assert_cut_but_whole(reason)


@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["recorder", "both"])
def test_the_recorder_is_killed(kill):
    with started(ANNOTATED, "dies", 1000) as recorder:
        wait_for_journal()
        assert "still being recorded" in warpglass("stats", REPORT, status=1).stderr
        kill(recorder.pid, signal.SIGKILL)
        recorder.wait()
    assert "was cut" in profile("true", status=1).stderr
    assert_cut_but_whole("the recorder was killed")


def test_a_journal_whose_first_block_is_damaged():
    began = time.monotonic()
    with started(ANNOTATED, "ticks"):
        wait_for_journal()
        # Some ticks must lie wholly in later blocks, and one may span two.
        early = count_ranges("tick", so_far())
        wait_for(lambda: count_ranges("tick", so_far()) > early + 1)
    most_ns = (time.monotonic() - began) * 1e9
    content = JOURNAL.read_bytes()
    JOURNAL.write_bytes(content[:60] + b"????" + content[64:])
    assert "1 of its blocks could not be read" in warpglass("stats", REPORT).stderr
    assert JOURNAL.exists()
    assert 0 < scalar(REPORT, "SELECT max(end_ns) FROM ranges") < most_ns
    assert scalar(REPORT, "SELECT count FROM losses WHERE source = 'journal'") == 1


def test_the_program_outlives_a_killed_recorder():
    with started(ANNOTATED, "burst", 3_000_000) as recorder:
        recorder.kill()
        assert recorder.communicate("\n\n") == ("done\n", "")


def test_a_stalled_recorder_never_blocks_the_program_and_losses_are_counted():
    pairs = 1_500_000
    with started(ANNOTATED, "burst", pairs) as recorder:
        stall(recorder)
        send(recorder)
        assert recorder.stdout.readline() == "done\n"
        size = JOURNAL.stat().st_size
        recorder.send_signal(signal.SIGCONT)
        wait_for(lambda: JOURNAL.stat().st_size > size + 100_000)
        assert "Lost" in recorder.communicate("\n")[1]
        assert recorder.returncode == 0
    written = scalar(REPORT, "SELECT count(*) + count(end_ns) FROM ranges WHERE name = 'burst'")
    assert written + scalar(REPORT, "SELECT count FROM losses") == 2 * pairs
    assert tuples(REPORT, "SELECT depth FROM ranges WHERE name = 'after'") == [(0,)]
