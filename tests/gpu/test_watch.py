"""`watch` on a real GPU. test_hazards.py runs its cases under it too."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, in_background, notices, scalar, tuples, wait_for, warpglass
from record.live.running import running, tell

pytestmark = pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="no GPU")

STEADY = BUILD / "tests" / "gpu" / "steady"
FRAMEWORKS = [sys.executable, ROOT / "tests" / "gpu" / "programs" / "frameworks.py"]
STEP_LAUNCHES = 33


def needs(package):
    if importlib.util.find_spec(package) is None:
        pytest.skip(f"{package} is not installed")


@pytest.mark.parametrize("program", [STEADY, STEADY.with_name("steady_per_thread")])
def test_counts_and_times_agree_with_the_full_trace(program):
    steps = int(warpglass("watch", "-o", "r", program, "seconds", 6).stdout)
    totals = tuples("r.warpglass", "SELECT launches, copies, waits, steps FROM watched_totals")
    assert totals == [(steps * STEP_LAUNCHES, steps, steps, steps - 1)]
    warpglass("profile", "-o", "full", "-t", "cuda", program, "seconds", 1)
    traced = dict(
        tuples("full.warpglass", "SELECT short_name, avg(duration_ns) FROM kernels GROUP BY 1")
    )
    watched = dict(tuples("r.warpglass", "SELECT short_name, mean_ns FROM watched_kernels"))
    for kernel in ("attend", "project", "update"):
        assert watched[kernel] == pytest.approx(traced[kernel], rel=0.1)


def test_no_cupti_is_loaded():
    with running("watch", "-o", "r", STEADY, "turns") as program:
        tell(program)
        pid = warpglass("sessions", "-f", "csv").stdout.splitlines()[1].split(",")[2]
        assert "libcupti.so" not in Path(f"/proc/{pid}/maps").read_text()


def test_a_device_may_be_reset():
    warpglass("watch", "-o", "r", STEADY, "resets")
    assert scalar("r.warpglass", "SELECT launches FROM watched_kernels") == 250


@pytest.mark.parametrize("waiter", [[], ["collective"]], ids=["timed", "collective"])
def test_events_hold_up_no_stream_that_a_kernel_waits_for(waiter):
    alone = subprocess.check_output([STEADY, "streams", *waiter], text=True, timeout=60)
    assert int(warpglass("watch", "-o", "r", STEADY, "streams", *waiter).stdout) <= int(alone)
    assert scalar("r.warpglass", "SELECT timed FROM watched_kernels WHERE short_name = 'publish'")


def test_a_planted_slow_step_and_a_planted_hang():
    with in_background("watch", "-o", "r", "--hang-after", 2, STEADY, "planted") as program:
        while "hang in process" not in (line := program.stderr.readline()):
            assert line
        # CUPTI's start meets a kernel that does not end.
        warpglass("start")
        warpglass("stop")
        program.communicate("\n")
        assert program.returncode == 0
    alarms = dict(tuples("r.warpglass", "SELECT kind, string_agg(text) FROM alarms GROUP BY 1"))
    assert "outside CUDA calls" in alarms["slow-step"]
    assert "cuCtxSynchronize" in alarms["hang"] and "wait_for_host" in alarms["hang"]


def test_the_same_two_write_the_flight_recorders_history():
    alarms = ("--keep-last", 3, "--write-on", "slow-step,hang", "--hang-after", 5)
    with in_background("profile", "-o", "r", *alarms, STEADY, "planted") as program:
        wait_for(Path("r.2.warpglass").exists)
        program.communicate("\n")
        assert program.returncode == 0
    assert "because of a slow-step" in notices("r.warpglass")
    gaps = "SELECT start_ns - lag(end_ns) OVER (ORDER BY start_ns) AS gap_ns FROM kernels"
    assert scalar("r.warpglass", f"SELECT max(gap_ns) FROM ({gaps})") > 100e6
    assert "because of a hang" in notices("r.2.warpglass")
    assert "cuCtxSynchronize" in notices("r.2.warpglass")


def test_a_hundred_windows_on_a_threaded_program_with_graphs(monkeypatch):
    monkeypatch.setattr("harness.DEADLINE_S", 550)
    labelled = "SELECT count(*) FROM gpu_ranges WHERE name = 'captured'"
    with running("watch", "-o", "r", STEADY, "threads") as program:
        for _ in range(100):
            warpglass("start")
            assert tell(program).startswith("{")
            window = warpglass("stop").stdout.strip()
            assert scalar(window, labelled) > 0
            Path(window).unlink()
    # The program checks each of its results.
    assert program.returncode == 0
    assert scalar("r.warpglass", "SELECT graph_launches FROM watched_totals") > 0


def test_a_first_window_may_load_cupti_beside_busy_threads():
    for run in range(10):
        # With no ranges traced, the captures do not load it.
        with running("watch", "-o", f"r{run}", "-t", "cuda", STEADY, "threads") as program:
            warpglass("start")
            tell(program)
            assert scalar(warpglass("stop").stdout.strip(), "SELECT count(*) FROM kernels") > 0
        assert program.returncode == 0


@pytest.mark.parametrize(
    ("framework", "kernel"), [("triton", "add_one"), ("jax", "fusion"), ("cupy", "add_one")]
)
def test_frameworks(framework, kernel):
    needs(framework)
    env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    warpglass("watch", "-o", "r", *FRAMEWORKS, framework, env=env)
    launches = f"SELECT sum(launches) FROM watched_kernels WHERE name LIKE '%{kernel}'"
    assert scalar("r.warpglass", launches) == 7


@pytest.mark.parametrize("program", ["libraries", "nccl"])
def test_no_library_launches_unseen(program, monkeypatch):
    needs("torch")
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "lo")
    warpglass("watch", "-o", "r", "-t", "cuda", *FRAMEWORKS, program)
    warpglass("profile", "-o", "full", "-t", "cuda", "-s", "none", *FRAMEWORKS, program)
    watched = "SELECT name, launches FROM watched_kernels WHERE name NOT LIKE '[CUDA graph%'"
    traced = "SELECT name, count(*) FROM kernels WHERE graph_node_id IS NULL GROUP BY 1"
    assert dict(tuples("r.warpglass", watched)) == dict(tuples("full.warpglass", traced)) != {}


def test_the_steps_of_pytorch():
    needs("transformers")
    script = ROOT / "examples" / "torch_step.py"
    result = warpglass("watch", "-o", "r", sys.executable, script)
    steps, median_ns = tuples("r.warpglass", "SELECT steps, median_ns FROM watched_totals")[0]
    assert 115 <= steps <= 120
    assert median_ns / 1e6 == pytest.approx(float(result.stdout.split()[-1]), rel=0.2)
