"""Recordings that run while a test talks to them."""

import contextlib

from harness import in_background


@contextlib.contextmanager
def running(*arguments, env=None):
    """Warpglass with a program that has printed "ready", and that ends with its standard input."""
    with (
        open("recorder.log", "a") as log,
        in_background(*arguments, env=env, stderr=log) as process,
    ):
        assert process.stdout.readline() == "ready\n"
        yield process
        process.stdin.close()
        process.wait(timeout=120)


def tell(process, line=""):
    """Sends the program a line, and returns its answer."""
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline()
