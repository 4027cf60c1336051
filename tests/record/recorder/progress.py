"""How far a running recorder has got. A test waits for that, and never for a guessed time."""

import contextlib
import json
import shutil
import time
from pathlib import Path

from harness import wait_for, warpglass
from record.recorder.running import JOURNAL


def so_far(journal=JOURNAL):
    """The report that a kill of the recorder would leave now."""
    report = Path("so-far.warpglass")
    report.unlink(missing_ok=True)
    shutil.copy(journal, f"{report}.journal")
    return report


def journal_blocks():
    with contextlib.suppress(FileNotFoundError):
        return JOURNAL.read_bytes().count(b"\xf7WGB")
    return 0


def wait_for_journal():
    """Returns once the journal holds what the program has recorded, if that is under 1 MB."""
    # The next block may hold an earlier sweep. The second cannot, and is whole once a third begins.
    blocks = journal_blocks()
    wait_for(lambda: journal_blocks() >= blocks + 3)


def listed_sessions():
    return json.loads(warpglass("sessions", "list", "--format", "json").stdout)


def sessions():
    """The list in which all have answered, which a recorder may be too busy for at first."""
    listed = []

    def have_all_answered():
        listed[:] = listed_sessions()
        return all(session["state"] != "not answering" for session in listed)

    wait_for(have_all_answered)
    return listed


def wait_for_sweep():
    """Returns once the recorder has taken what the program has recorded from its memory."""
    # It sweeps between any two answers.
    for _ in range(2):
        assert sessions()


def let_pass(seconds):
    """Returns once the recorder has seen at least that much time go by."""
    wait_for_sweep()
    time.sleep(seconds)
    wait_for_sweep()
