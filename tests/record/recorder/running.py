"""Recordings that a test watches or disturbs while they run."""

import contextlib
import os
import signal
from pathlib import Path

from harness import BUILD, in_background, scalar, wait_for, warpglass

PROGRAMS = BUILD / "tests" / "record" / "recorder"
ANNOTATED = PROGRAMS / "annotated"
REPORT = "r.warpglass"
JOURNAL = Path(REPORT + ".journal")
# The host's own tracing has its own tests.
PROFILE = ["profile", "-o", "r", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw", "none"]


def profile(*arguments, **options):
    return warpglass(*PROFILE, *arguments, **options)


def count_ranges(name, report=REPORT):
    return scalar(report, f"SELECT count(end_ns) FROM ranges WHERE name = '{name}'")


@contextlib.contextmanager
def started(*arguments, env=None, first_line="ready\n", **options):
    """Yields the recorder, in a process group of its own, once the program is ready."""
    environment = {"TMPDIR": os.getcwd(), **(env or {})}
    with in_background(*PROFILE, *arguments, env=environment, **options) as recorder:
        assert recorder.stdout.readline() == first_line
        yield recorder


def send(recorder, text="\n"):
    recorder.stdin.write(text)
    recorder.stdin.flush()


def status_of(pid):
    """The fields of /proc/PID/stat after the name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def is_asleep(pid):
    return status_of(pid)[0] == "S"


def children_of(recorder):
    children = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            children += [pid] if status_of(pid)[1] == str(recorder.pid) else []
    return children


def stall(recorder):
    """Stops the recorder alone, until it gets SIGCONT."""
    recorder.send_signal(signal.SIGSTOP)
    wait_for(lambda: status_of(recorder.pid)[0] == "T")


def work_while_stalled(recorder):
    """Sends the program a line, and keeps the recorder stopped until the program says "done"."""
    stall(recorder)
    send(recorder)
    assert recorder.stdout.readline() == "done\n"
    recorder.send_signal(signal.SIGCONT)


def kill_program(recorder, signal_number=signal.SIGKILL):
    """Signals all of the group but the recorder."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(ProcessLookupError):
            if os.getpgid(int(pid)) == recorder.pid != int(pid):
                os.kill(int(pid), signal_number)
