"""Whoever is at the other end of a pipe sees it close when the program closes it."""

import os
import select
import sys

import pytest
from harness import in_background, wait_for
from record.recorder.running import PROFILE, send, started

# Uses and closes the descriptor that it is given, and runs on until it gets a line.
WRITER = """
import os, sys
print("ready", flush=True)
input()
os.write(int(sys.argv[1]), b"last words")
os.close(int(sys.argv[1]))
input()
os._exit(7)
"""


def has_lost_other_end(pipe):
    poll = select.poll()
    poll.register(pipe, 0)  # A hang-up or an error is reported unasked.
    return bool(poll.poll(0))


def check_closes_while_running(recorder, pipe):
    assert not has_lost_other_end(pipe)
    send(recorder)
    wait_for(lambda: has_lost_other_end(pipe))
    assert pipe.read() == "last words"
    send(recorder)
    assert recorder.wait() == 7


def test_standard_output():
    with started(sys.executable, "-c", WRITER, 1) as recorder:
        check_closes_while_running(recorder, recorder.stdout)


@pytest.mark.parametrize("flags", [[], ["--stats", "true"]], ids=["alone", "keeping our output"])
def test_a_further_pipe(flags):
    ours, theirs = os.pipe()
    command = [*flags, sys.executable, "-c", WRITER, theirs]
    with open(ours) as pipe, started(*command, pass_fds=[theirs]) as recorder:
        os.close(theirs)
        check_closes_while_running(recorder, pipe)


def test_standard_input():
    script = "import os, signal; os.close(0); signal.pause()"
    with in_background(*PROFILE, sys.executable, "-c", script) as recorder:
        wait_for(lambda: has_lost_other_end(recorder.stdin))
        assert recorder.poll() is None
