"""Recordings that run while a test talks to them."""

import contextlib
import os
import signal
import subprocess
import time

from harness import WARPGLASS, scalar


@contextlib.contextmanager
def running(*arguments, env=None):
    """Warpglass with a program that has printed "ready", and that ends with its standard input."""
    with open("recorder.log", "a") as log:
        process = subprocess.Popen(
            [WARPGLASS, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env={**os.environ, **(env or {})},
            start_new_session=True,
        )
    try:
        assert process.stdout.readline() == "ready\n"
        yield process
        process.stdin.close()
        process.wait(timeout=120)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def tell(process, line=""):
    """Sends the program a line, and returns its answer."""
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline()


def notices(report="r.warpglass"):
    return scalar(report, "SELECT coalesce(string_agg(text, ' '), '') FROM notices")


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result
