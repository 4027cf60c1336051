"""200 kills of the program, the recorder or both, each at a moment drawn from its seed.

How far a run has got by then depends on the machine, so each check holds at every moment.
"""

import os
import random
import signal
import struct
import subprocess
import time
from pathlib import Path

import duckdb
import pytest
from harness import ALL_TAPE, BUILD, PLAY, STAND_IN, in_background, rows
from record.recorder.progress import wait_for_journal
from record.recorder.running import JOURNAL, PROFILE, REPORT, kill_program

COUNTING = BUILD / "tests" / "faults" / "counting"
FACTS = """SELECT
  (SELECT cut FROM runs) AS cut,
  (SELECT count(*) FROM losses WHERE source IN ('journal', 'records', 'links')) AS losses,
  (SELECT count(*) FROM stored.marks) AS marks,
  (SELECT string_agg(concat_ws(' ', tid, finished, begun, last), ',') FROM (
     SELECT tid, count(end_ns) AS finished, count(*) AS begun, max(try_cast(name AS INT)) AS last
     FROM ranges GROUP BY tid)) AS threads,
  (SELECT count(*) FROM stored.kernels) AS kernels,
  (SELECT count(*) FROM stored.api_calls c JOIN stored.call_names n ON n.id = name_id
   WHERE category IN ('launch', 'graph-launch') AND result = 0
     AND c.id NOT IN (SELECT api_call_id FROM stored.kernels WHERE api_call_id IS NOT NULL)
     AND c.id NOT IN (SELECT api_call_id FROM stored.memory_ops WHERE api_call_id IS NOT NULL)
  ) AS launches_without_work,
  (SELECT coalesce(sum(count), 0) FROM losses WHERE source = 'launches') AS launches_lost"""


def wait_for_moment(recorder, moment, pick):
    """Returns what the program has printed by then."""
    if moment == "start":
        time.sleep(pick.uniform(0, 0.1))
        return ""
    first_line = recorder.stdout.readline()
    if moment == "written":
        wait_for_journal()
    elif moment == "end":
        recorder.stdin.close()
    time.sleep(pick.uniform(0, 0.3 if moment == "end" else 0.1))
    return first_line


def run_and_kill(command, victim, moment, pick):
    """Returns the recorder's status and the program's output, once both have ended."""
    samples = ["-t", "cuda,nvtx,osrt", "-s", "cpu", "--cpuctxsw", "process-tree"]
    flags = ["profile", "-o", "r", *samples] if pick.random() < 0.25 else PROFILE
    environment = {"TMPDIR": os.getcwd(), **STAND_IN}
    with in_background(*flags, *command, env=environment, stderr=subprocess.DEVNULL) as recorder:
        output = wait_for_moment(recorder, moment, pick)
        if victim == "program":
            kill_program(recorder)
        else:
            (os.kill if victim == "recorder" else os.killpg)(recorder.pid, signal.SIGKILL)
        recorder.stdin.close()
        return recorder.wait(120), output + recorder.stdout.read()


def read_facts(victim):
    if victim != "program":
        return rows(REPORT, FACTS)[0]
    # The recorder has opened the report for its summary, and this is quicker than a second time.
    assert not JOURNAL.exists()
    with duckdb.connect(REPORT, read_only=True) as report:
        values = report.execute(FACTS).fetchone()
        return dict(zip([column[0] for column in report.description], values, strict=True))


def check_counts(facts, is_all_kept):
    """Each thread's ranges are the first that it made, with no gap."""
    counts = Path("counts").read_bytes() if facts["threads"] or is_all_kept else b""
    made = dict(struct.iter_unpack("qq", counts))
    threads = [map(int, thread.split()) for thread in (facts["threads"] or "").split(",") if thread]
    kept = {}
    for tid, finished, begun, last in threads:
        assert finished <= begun == last + 1 <= finished + 1
        assert finished <= made[tid] + 1
        kept[tid] = finished
    if is_all_kept:
        assert all(kept.get(tid, 0) >= count for tid, count in made.items())


def kill_once(seed):
    pick = random.Random(seed)
    victim = ("program", "recorder", "both")[seed % 3]
    uses_cuda = pick.random() < 0.25
    moments = ["running", "end"] if uses_cuda else ["running", "written", "end"]
    moment = pick.choice(moments if victim == "program" else ["start", *moments])
    print(f"seed {seed}: {victim}, at {moment}, {'with' if uses_cuda else 'without'} CUDA")
    script = 'echo ready; "$@" && echo done'
    command = ["sh", "-c", script, "sh", PLAY, ALL_TAPE] if uses_cuda else [COUNTING]
    status, output = run_and_kill(command, victim, moment, pick)

    assert status == -signal.SIGKILL or (status == 0 and output == "ready\ndone\n")
    if victim == "recorder":
        assert output == "ready\ndone\n" or (output == "" and moment == "start")
    if output == "" and not JOURNAL.exists():
        return
    facts = read_facts(victim)
    assert facts["losses"] == 0
    assert facts["cut"] is not None or output == "ready\ndone\n"
    if uses_cuda:
        assert facts["launches_without_work"] == facts["launches_lost"]
        assert facts["kernels"] == 12 or facts["cut"] is not None
    else:
        check_counts(facts, is_all_kept=victim == "program" or facts["cut"] is None)
        assert facts["marks"] == 1 or (victim != "program" and moment != "written")


@pytest.mark.parametrize("first_seed", range(0, 200, 10))
def test_ten_kills(first_seed, tmp_path, monkeypatch):
    for seed in range(first_seed, first_seed + 10):
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        kill_once(seed)
