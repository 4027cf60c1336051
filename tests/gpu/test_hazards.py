"""Under the defaults of each recording command, a program behaves as it does alone.

WARPGLASS_HAZARD_RUNS sets how often each case runs.
"""

import contextlib
import importlib.util
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, ROOT, WARPGLASS, in_background, notices, scalar, tuples, warpglass

pytestmark = pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="no NVIDIA GPU")

HAZARDS = BUILD / "tests" / "gpu" / "hazards"
TROUBLED = BUILD / "tests" / "gpu" / "troubled"
SHARED = "another program is at work"
RUNS = int(os.environ.get("WARPGLASS_HAZARD_RUNS", "5"))
STEPS = 150
MEASURING = ["diagnose", "kernels"]
COMMANDS = [*MEASURING, "profile", "watch"]
# Whether the work of each case can be measured, with nothing waiting beside it.
CASES = {
    "output": True,
    "ledger": True,
    "handshake": True,
    "pair": False,
    "seldom": True,
    "mailbox": True,
    "printf": True,
    "persistent": False,
    "peer": True,
    "host-node": True,
    "branches": False,
    "gated": False,
    "blocked-copy": False,
    "blocked-sync": False,
    "captures": True,
    "refused": True,
}
PASSES = (
    "SELECT coalesce(max(passes), 0) FROM measurements JOIN kernels ON id = kernel_id "
    "WHERE short_name IN ('smooth', 'announce')"
)


def check_hazard(case, output, folder):
    lines = output.splitlines()
    assert lines.pop() == f"{case}: ok"
    assert lines == [f"step {step}" for step in range(1, STEPS + 1) if case == "printf"]
    if case == "output":
        assert (folder / "results.txt").read_text().split() == [str(n + 1) for n in range(STEPS)]
    if case == "ledger":
        assert (folder / "ledger.txt").read_text() == "ran\n"


@pytest.mark.parametrize("case", CASES)
def test_a_hazard_passes_alone(case):
    check_hazard(case, subprocess.check_output([HAZARDS, case], text=True, timeout=60), Path())


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("command", COMMANDS)
def test_a_hazard_does_no_harm(command, case):
    with contextlib.ExitStack() as stack:
        runs = []
        # A run may write its report while the next one has the GPU.
        for folder in (Path(str(run)) for run in range(RUNS)):
            folder.mkdir()
            errors = stack.enter_context((folder / "errors.txt").open("w"))
            arguments = (40, WARPGLASS, command, "-o", "r", HAZARDS, case)
            process = stack.enter_context(
                in_background(*arguments, executable="timeout", cwd=folder, stderr=errors)
            )
            output = ""
            while f"{case}: " not in output and (line := process.stdout.readline()):
                output += line
            runs.append((folder, process, output))
        for folder, process, output in runs:
            check_hazard(case, output + process.stdout.read(), folder)
            assert process.wait() == 0
    passes = [scalar(folder / "r.warpglass", PASSES) for folder, _, _ in runs]
    if command == "watch":
        assert scalar("0/r.warpglass", "SELECT sum(launches + graph_launches) FROM watched_totals")
    elif command in MEASURING and CASES[case]:
        assert max(passes) > 0, "the case is no test of measuring"
    if command == "kernels" and case in ("handshake", "pair", "persistent"):
        caveats = tuples("0/r.warpglass", "SELECT DISTINCT caveat FROM kernel_metrics")
        assert "may be waiting" in str(caveats)


def run_side_by_side(flags, at_once):
    """The reports of hazards that ran under the commands that take counters."""

    def run(numbered):
        number, (command, case) = numbered
        folder = Path(str(number))
        folder.mkdir()
        result = warpglass(command, *flags, "-o", "r", HAZARDS, case, cwd=folder)
        check_hazard(case, result.stdout, folder)
        return folder / "r.warpglass"

    runs = [(command, case) for case in ("output", "host-node") for command in MEASURING]
    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(run, enumerate(runs * RUNS)))


@contextlib.contextmanager
def beside(*command):
    """Runs another program on the GPU again and again."""
    is_over = threading.Event()

    def repeat():
        while not is_over.is_set():
            subprocess.run(command, capture_output=True, timeout=60)

    with ThreadPoolExecutor() as pool:
        neighbour = pool.submit(repeat)
        try:
            yield
        finally:
            is_over.set()
        neighbour.result()


def test_recordings_that_contend_for_the_counters_do_no_harm():
    run_side_by_side(["--share-gpu"], 4)


def test_a_neighbour_that_faults_does_no_harm():
    with beside(TROUBLED, "bad-address"):
        reports = run_side_by_side([], 1)
    assert any(SHARED in notices(report) for report in reports)


def test_counters_are_taken_beside_an_idle_program_but_not_beside_a_working_one():
    with in_background("until-input-ends", executable=TROUBLED) as neighbour:
        while not Path("finished").exists():
            time.sleep(0.05)
        warpglass("kernels", "-o", "working", HAZARDS, "ledger")
        neighbour.send_signal(signal.SIGSTOP)
        try:
            warpglass("kernels", "-o", "idle", HAZARDS, "ledger")
        finally:
            neighbour.send_signal(signal.SIGCONT)
    assert SHARED in notices("working.warpglass")
    assert SHARED not in notices("idle.warpglass")
    assert scalar("idle.warpglass", PASSES) > 0


@pytest.mark.parametrize(
    ("profiler", "package"),
    [("torch", "torch"), ("torch-first", "torch"), ("proton", "triton"), ("jax", "jax")],
)
def test_a_programs_own_profiler_gets_its_results(profiler, package):
    if importlib.util.find_spec(package) is None:
        pytest.skip(f"{package} is not installed")
    program = [sys.executable, ROOT / "tests" / "gpu" / "programs" / "own_profiler.py", profiler]

    def run(numbered):
        folder = Path(str(numbered[0]))
        folder.mkdir()
        env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        flags = ["--share-gpu"] if numbered[1] in MEASURING else []
        result = warpglass(numbered[1], *flags, "-o", "r", *program, cwd=folder, env=env)
        assert result.stdout.split()[-1] == "20", result.stderr
        # Without a window, `watch` has no use for CUPTI.
        assert numbered[1] == "watch" or "a profiler of its own" in notices(folder / "r.warpglass")

    # Python is slow to start, so they run side by side.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(run, enumerate(COMMANDS * RUNS)))
