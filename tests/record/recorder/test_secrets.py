"""No secret of a command line reaches a report."""

import shlex
import sys

from harness import scalar, tuples
from record.recorder.running import PROGRAMS, REPORT, profile

# Each word, and what is stored of it.
WORDS = [
    ("--api-key=hunter2 too", "--api-key=***"),
    ("--hf_token", "--hf_token"),
    ("hunter2", "***"),
    ("PGPASSWORD=hunter2", "PGPASSWORD=***"),
    ("db.accessKey=hunter2", "db.accessKey=***"),
    ("postgres://me:hunter2@db/x?sig=hunter2&n=1", "postgres://***@db/x?sig=***&n=1"),
    ("Authorization: Bearer hunter2", "Authorization: ***"),
    ('{"secret": "hunter2 too", "n": 1}', '{"secret": "***", "n": 1}'),
    ("-c", "-c"),
    ("TOKEN=hunter2 run --password 'hunter2 too' -n 1", "TOKEN=*** run --password '***' -n 1"),
    *[(word, word) for word in ("--max-tokens=9", "--key-file", "k.pem", "--monkey=1", "")],
    *[(word, word) for word in ("--use-auth-token", "--tokenizer", "bpe", "https://host/a@b")],
]
GIVEN = [given for given, _ in WORDS]
STORED = [stored for _, stored in WORDS]


def test_the_programs_command_is_masked_and_the_program_gets_it_whole():
    result = profile("printf", "%s\\n", *GIVEN)
    assert result.stdout.splitlines() == GIVEN
    assert "hunter2" not in result.stderr
    for table in ("runs", "processes"):
        assert shlex.split(scalar(REPORT, f"SELECT command FROM {table}"))[2:] == STORED


def test_so_are_those_of_children_whether_followed_or_not():
    script = f"""
import os, subprocess
option = "--api-key=" + os.environ["K"]
subprocess.run(["true", option])
subprocess.run(["{PROGRAMS}/static_program", option])
os.environ.clear()
os.system("true " + option)
"""
    profile(sys.executable, "-c", script, env={"K": "hunter2"})
    texts = tuples(REPORT, "SELECT command FROM processes UNION ALL SELECT reason FROM losses")
    assert sum("--api-key=***" in text for (text,) in texts) >= 3
    assert not any("hunter2" in text for (text,) in texts)
