"""Faults during real CUDA work: the program behaves as it would alone, and the report opens."""

import os
import random
import shutil
import signal
import struct
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, WARPGLASS, rows, scalar, warpglass
from record.recorder.running import kill_program

pytestmark = pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="no GPU")

TROUBLED = BUILD / "tests" / "gpu" / "troubled"
REPORT = "r.warpglass"
FACTS = """SELECT (SELECT cut FROM runs) AS cut,
  (SELECT count(*) FROM kernels) AS kernels,
  (SELECT count(*) FROM kernels WHERE api_call_id IS NULL) AS unlinked,
  (SELECT count(*) FROM api_calls WHERE category = 'launch' AND result = 0 AND id NOT IN
     (SELECT api_call_id FROM kernels WHERE api_call_id IS NOT NULL)) AS without_kernel,
  (SELECT coalesce(sum(count), 0) FROM losses WHERE source = 'launches') AS lost"""


def start(folder, *command, **options):
    return subprocess.Popen(
        [WARPGLASS, "profile", "-o", "r", *command],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )


def accounted(folder="."):
    """Every launch has its kernel, or is counted as lost."""
    [facts] = rows(Path(folder) / REPORT, FACTS)
    assert facts["without_kernel"] == facts["lost"]
    return facts


def assert_whole(output, folder="."):
    *_, status, verdict, launched = output.split()
    assert (status, verdict) == ("cudaSuccess", "right")
    facts = accounted(folder)
    assert (facts["kernels"], facts["unlinked"], facts["cut"]) == (int(launched), 0, None)


@pytest.mark.parametrize("mode", ["bad-address", "failed-assertion"])
def test_a_kernel_that_faults(mode):
    alone = subprocess.run([TROUBLED, mode], capture_output=True, text=True)
    assert "cudaSuccess" not in alone.stdout
    result = warpglass("profile", "-o", "r", TROUBLED, mode, status=alone.returncode)
    assert result.stdout == alone.stdout
    assert result.stderr.startswith(alone.stderr)
    facts = accounted()
    assert facts["kernels"] + facts["lost"] == 101


def test_forks_while_threads_launch():
    assert_whole(warpglass("profile", "-o", "r", TROUBLED, "forks", timeout=60).stdout)
    assert scalar(REPORT, "SELECT count(DISTINCT process_id) FROM marks") == 60


def test_two_recordings_at_once(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("both") for _ in range(2)]
    recorders = [start(folder, TROUBLED) for folder in folders]
    assert [recorder.stdout.readline() for recorder in recorders] == ["ready\n"] * 2
    time.sleep(0.3)
    for folder, recorder in zip(folders, recorders, strict=True):
        assert_whole(recorder.communicate(timeout=60)[0], folder)


def test_an_ordinary_user():
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        program = shutil.copy(TROUBLED, folder)
        options = {"cwd": folder, "input": "", "env": {"HOME": folder, "TMPDIR": folder}, **user}
        try:
            warpglass("--version", **options)
        except (PermissionError, AssertionError):
            pytest.skip("an ordinary user cannot run Warpglass from this folder")
        assert_whole(warpglass("profile", "-o", "r", program, **options).stdout, folder)
        # Counters may be for root alone. Then the program still runs, and the user learns why.
        result = warpglass("kernels", "-o", "k", "-c", 1, program, status=None, **options)
        assert "cudaSuccess right" in result.stdout or "NVreg_RestrictProfiling" in result.stderr


def kill_once(folder, seed):
    victim = ("program", "recorder", "both")[seed % 3]
    folder.mkdir()
    recorder = start(folder, TROUBLED, env={**os.environ, "TMPDIR": str(folder)})
    assert recorder.stdout.readline() == "ready\n"
    time.sleep(random.Random(seed).uniform(0, 1.5))
    if victim == "program":
        kill_program(recorder)
    else:
        (os.kill if victim == "recorder" else os.killpg)(recorder.pid, signal.SIGKILL)
    output = recorder.communicate(timeout=60)[0]
    assert recorder.returncode == -signal.SIGKILL
    assert output.startswith("cudaSuccess right") == (victim == "recorder")
    facts = accounted(folder)
    assert facts["cut"] is not None
    if victim == "program":
        written = (folder / "finished").read_bytes() if (folder / "finished").exists() else b""
        finished = struct.unpack("q", written)[0] if written else 100
        assert finished <= facts["kernels"] + facts["lost"] <= finished + 101


def test_kills_at_random_moments(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: kill_once(tmp_path / str(seed), seed), range(12)))
