"""A watched program while it runs: `stop`, `start`, alarms, `monitor` and Prometheus."""

import functools
import http.client
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import in_background, notices, scalar, tuples, wait_for, warpglass
from record.live.running import running, tell
from record.watch.programs import TOOL, WATCHED
from stand_ins import NVML

KERNEL_COUNT = "SELECT count(*) FROM kernels"


def watching(*options):
    return running("watch", "-o", "r", "-s", "none", *options, WATCHED, "lookup", env=TOOL)


def idle_session(*options):
    return running("profile", "-Y", "-s", "none", *options, WATCHED, "lookup", env=TOOL)


def stop():
    return Path(warpglass("stop").stdout.strip()).name


def state():
    return json.loads(warpglass("sessions", "-f", "json").stdout)[0]["state"]


def live_steps():
    return json.loads(warpglass("monitor", "steps", "--format", "json").stdout)


def log():
    return Path("recorder.log").read_text()


def test_stop_writes_the_history_or_ends_the_window_that_start_opened():
    with watching() as program:
        assert tell(program, "steps 30") == "done\n" and state() == "watching"
        assert stop() == "r.warpglass"
        for window in ("r.trace1.warpglass", "r.trace1.2.warpglass"):
            warpglass("start")
            assert tell(program, "steps 4") == "done, with CUPTI\n" and state() == "recording"
            assert stop() == window and scalar(window, KERNEL_COUNT) == 20
            tell(program, "steps 6")
    totals = "SELECT steps, launches FROM watched_totals"
    assert tuples("r.warpglass", totals) == [(29, 150)]
    assert tuples("r.2.warpglass", totals) == [(49, 250)]
    assert not list(Path().glob("*.journal*"))


@pytest.mark.parametrize("session", [watching, idle_session])
def test_a_window_has_the_labels_of_a_graph_that_was_captured_before_it(session):
    with session() as program:
        assert tell(program, "capture 1") == "done, with CUPTI\n"
        warpglass("start")
        tell(program, "replay 3")
        labelled = "SELECT name FROM stored.kernels JOIN graph_node_ranges USING (graph_node_id)"
        assert tuples(stop(), labelled) == [("attention",)] * 6


def test_cupti_is_loaded_only_after_a_capture_that_is_under_way():
    with watching() as program:
        assert tell(program, "mistaken-capture 1") == "capturing\n"
        with in_background("start") as starting:
            wait_for(lambda: state() == "recording")
            assert tell(program).startswith("done") and starting.wait() == 0
        wait_for(lambda: tell(program, "steps 1") == "done, with CUPTI\n")


def test_an_idle_session_loads_cupti_at_its_first_window(monkeypatch):
    # The stand-in then allows no event.
    monkeypatch.setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1")
    with idle_session() as program:
        assert tell(program, "steps 30") == tell(program, "capture") == "done\n"
        warpglass("start")
        assert tell(program, "steps 4") == "done, with CUPTI\n"
        report = stop()
    assert scalar(report, KERNEL_COUNT) == 20 and "not timed" not in notices(report)


@pytest.mark.parametrize("capture", [["cudaProfilerApi"], ["nvtx", "-p", "step"]])
def test_a_session_whose_program_opens_the_windows_loads_cupti_at_once(capture):
    with idle_session("-c", *capture) as program:
        assert tell(program, "steps 1") == "done, with CUPTI\n"


def test_start_returns_where_cupti_cannot_be_loaded():
    Path("empty.so").touch()
    broken = {"WARPGLASS_CUPTI": os.path.abspath("empty.so")}
    with running("watch", "-o", "r", WATCHED, "lookup", env=broken) as program:
        warpglass("start")
        assert tell(program, "steps 4") == "done\n"
        assert "no CUPTI" in warpglass("query", stop(), "FROM notices").stdout
    assert scalar("r.warpglass", "SELECT launches FROM watched_totals") == 20


def test_a_slow_step_is_reported_and_opens_a_window():
    with watching("--trace-on", "slow-step", "--trace-for", 0.1) as program:
        tell(program, "steps 110 20")
        # On a busy machine the usual steps are uneven, and it takes a longer one to stand out.
        pause_ms = 300
        while not any(Path().glob("r.trace1.warpglass*")):
            for order in (f"pause {pause_ms}", "steps 12 20"):
                tell(program, order)
            pause_ms *= 2
        wait_for(Path("r.trace1.warpglass").exists)
    text = scalar("r.warpglass", "SELECT text FROM alarms WHERE kind = 'slow-step'")
    assert re.match(r"Step \d+ took .*, against a usual .* The host spent", text)
    assert (
        f"slow-step in process {scalar('r.warpglass', 'SELECT pid FROM alarms')}: {text}" in log()
    )


def keeping(*options):
    flight = ("--keep-last", 600, *options)
    return running("profile", "-o", "r", "-s", "none", *flight, WATCHED, "lookup", env=TOOL)


def test_a_slow_step_writes_the_flight_recorders_history_with_that_step_in_it():
    with keeping("--write-on", "slow-step") as program:
        assert tell(program, "steps 220 20") == "done, with CUPTI\n"
        pause_ms = 300
        while "slow-step in process" not in log():
            for order in (f"pause {pause_ms}", "steps 12 20"):
                tell(program, order)
            pause_ms *= 2
        wait_for(Path("r.warpglass").exists)
        wait_for(Path("r.2.warpglass.journal").exists)
        assert state() == "keeping"
    reason = r"written because of a slow-step in process \d+: Step \d+ took .*, against a usual"
    assert re.search(reason, notices("r.warpglass"))
    gaps = "SELECT start_ns - lag(start_ns) OVER (ORDER BY start_ns) AS gap_ns FROM kernels"
    assert scalar("r.warpglass", f"SELECT max(gap_ns) FROM ({gaps})") > 50e6
    assert scalar("r.2.warpglass", "SELECT kind FROM runs") == "timeline"


@pytest.mark.parametrize(("chosen", "writes"), [("hang", True), ("drift", False)])
def test_only_the_chosen_alarms_write_the_flight_recorders_history(chosen, writes):
    with keeping("--write-on", chosen, "--hang-after", 1) as program:
        assert tell(program, "hang") == "hanging\n"
        wait_for(lambda: "hang in process" in log())
        stop()
    assert ("has been in cuStreamSynchronize" in notices("r.warpglass")) == writes


def test_the_history_of_a_hang_has_the_work_before_it():
    program = (WATCHED, "lookup", "steps 30", "hang")
    flight = ("--keep-last", 2, "--write-on", "hang", "--hang-after", 4)
    with in_background("profile", "-o", "r", *flight, *program, env=TOOL) as recording:
        wait_for(Path("r.warpglass").exists)
        recording.communicate("\n")
    assert scalar("r.warpglass", KERNEL_COUNT) >= 5


def test_processes_that_stall_together_write_one_history():
    one = 'cat fifo | "$0" lookup hang'
    os.mkfifo("fifo")
    flight = ("--keep-last", 600, "--write-on", "hang", "--hang-after", 5)
    job = ("sh", "-c", f"{one} & sleep 1; {one}; wait", WATCHED)
    with in_background("profile", "-o", "r", *flight, *job, env=TOOL) as recording:
        with open("fifo", "w"):
            hangs = 0
            while hangs < 2:
                assert (line := recording.stderr.readline())
                hangs += "warpglass: hang in process" in line
        recording.communicate()
    assert "of a hang" in notices("r.warpglass") and "of a hang" not in notices("r.2.warpglass")


def test_a_hang_is_written_after_ten_other_reports():
    limit = ("--range-limit", "warm-up=1e-9")
    with keeping("--write-on", "hang", "--hang-after", 2, *limit) as program:
        wait_for(lambda: tell(program, "capture 1") and Path("r.11.warpglass.journal").exists())
        assert tell(program, "hang") == "hanging\n"
        wait_for(Path("r.11.warpglass").exists)
    assert "of a hang" in notices("r.11.warpglass")


def test_an_idle_flight_recorder_loads_cupti_at_its_first_window():
    with keeping("-Y", "--write-on", "hang", "--hang-after", 1) as program:
        assert tell(program, "steps 2") == "done\n"
        warpglass("start")
        assert tell(program, "steps 2") == "done, with CUPTI\n"
        tell(program, "hang")
        wait_for(Path("r.warpglass").exists)
    assert scalar("r.warpglass", KERNEL_COUNT) >= 10 and "of a hang" in notices("r.warpglass")


@functools.cache
def alarms_in(journal):
    copy = Path(f"copy{len(journal)}.warpglass.journal")
    copy.write_bytes(journal)
    return warpglass("query", "-f", "csv", copy, "SELECT text FROM alarms").stdout


def test_a_hang_is_reported_shown_and_outlives_a_killed_recorder():
    arguments = ("watch", "-o", "r", "--hang-after", 0.1, WATCHED, "lookup")
    with in_background(*arguments, env=TOOL) as program:
        assert program.stdout.readline() == "ready\n"
        assert tell(program, "hang") == "hanging\n"
        while "has been in cuStreamSynchronize" not in (line := program.stderr.readline()):
            assert line
        assert live_steps()[0]["hung"]
        assert " hung " in warpglass("monitor", env=NVML).stdout
        wait_for(
            lambda: "cuStreamSynchronize" in alarms_in(Path("r.warpglass.journal").read_bytes())
        )
        os.killpg(program.pid, signal.SIGKILL)
        program.wait()
    analysis = json.loads(warpglass("analyze", "-f", "json", "r.warpglass").stdout)
    assert analysis["alarms"][-1]["kind"] == "hang"
    assert "The last launch was long_one" in analysis["verdict"]
    assert "the recorder was killed" in analysis["caveats"][0]


def test_the_program_runs_on_once_the_recorder_is_killed():
    with in_background("watch", WATCHED, "lookup", env=TOOL) as program:
        assert program.stdout.readline() == "ready\n"
        program.kill()
        program.wait()
        assert tell(program, "steps 1000") == "done\n"


def test_calls_that_find_no_room_are_counted():
    launches = 2_200_000
    with in_background("watch", "-o", "r", WATCHED, "lookup", env=TOOL) as program:
        assert program.stdout.readline() == "ready\n"
        tell(program, "steps 1")
        wait_for(live_steps)
        program.send_signal(signal.SIGSTOP)
        tell(program, f"storm {launches}")
        program.send_signal(signal.SIGCONT)
        program.communicate()
    counted = scalar("r.warpglass", "SELECT launches FROM watched_totals")
    lost = scalar("r.warpglass", "SELECT count FROM losses WHERE source = 'records'")
    # Waits and timings have records too.
    assert 0 < 2 * (launches - counted) <= lost < 3 * (launches - counted)


def test_a_process_in_a_sandbox_is_not_hung():
    with watching("--hang-after", 0.1) as program:
        assert tell(program, "hang 1") == "hanging\n"
        wait_for(lambda: any(process["hung"] for process in live_steps()))
        assert tell(program) == "in a sandbox\n"
        wait_for(lambda: not live_steps()[0]["hung"])
        tell(program)


def series_of(page):
    lines = [line.rpartition(" ") for line in page.splitlines() if not line.startswith("#")]
    return {re.sub(r'session="job",pid="\d+",?', "", name): float(x) for name, _, x in lines}


def test_monitor_and_prometheus_show_the_steps():
    options = ("--session-new", "job", "--prometheus-port", 0, "--prometheus-file", "job.prom")
    assert "No process" in warpglass("monitor", "steps").stdout
    with watching(*options) as program:
        port = re.search(r"http://127\.0\.0\.1:(\d+)/metrics", log())[1]

        def get(path="/metrics", host="localhost"):
            connection = http.client.HTTPConnection("127.0.0.1", int(port), timeout=120)
            connection.request("GET", path, headers={"Host": host})
            response = connection.getresponse()
            return response.status, response.read().decode()

        tell(program, "steps 100")
        waits = 'warpglass_calls_total{kind="wait"}'
        wait_for(lambda: series_of(Path("job.prom").read_text()).get(waits) == 100)
        series = series_of(get()[1])
        assert series["warpglass_step_seconds_count{}"] == 99
        assert series['warpglass_step_seconds{quantile="0.5"}'] > 0
        assert series[r'warpglass_kernel_launches_total{kernel="back\"ward\\"}'] == 100
        assert abs(series['warpglass_kernel_gpu_seconds_total{kernel="forward"}'] - 0.3) < 1e-3
        assert abs(series["warpglass_gpu_busy_seconds_total{}"] - 0.602) < 3e-3
        assert get(path="/")[0] == 404 and get(host="elsewhere.invalid")[0] == 403
        assert (
            "may be taken" in warpglass("watch", "--prometheus-port", port, "true", status=1).stderr
        )

        (process,) = live_steps()
        assert (process["session"], process["steps"], len(process["latest_ns"])) == ("job", 99, 99)
        assert re.search(r"^job +\d+ +99 ", warpglass("monitor", "steps").stdout, re.M)
        tell(program, "misnamed")
        wait_for(lambda: 'kernel="a\ufffd b"' in get()[1])
    assert sorted(os.listdir()) == ["r.warpglass", "recorder.log"]


def test_attach_opens_a_window_on_a_watched_process():
    with watching() as program:
        tell(program, "steps 5")
        pid = wait_for(live_steps)[0]["pid"]
        warpglass("attach", "--duration", 0.1, pid)
        assert state() == "watching" and Path("r.trace1.warpglass").exists()
        assert tell(program, "steps 1") == "done, with CUPTI\n"


def test_the_window_of_a_killed_attach_ends():
    with watching() as program:
        tell(program, "steps 5")
        with in_background("attach", "--duration", 0, wait_for(live_steps)[0]["pid"]) as attach:
            wait_for(lambda: state() == "recording")
            attach.kill()
        wait_for(Path("r.trace1.warpglass").exists)
        assert state() == "watching"


def test_the_history_outlives_its_folder():
    Path("out").mkdir()
    with running("watch", "-o", "out/r", WATCHED, "lookup", env=TOOL) as program:
        tell(program, "steps 30")
        shutil.rmtree("out")
    assert program.returncode == 0
    assert scalar("out/r.warpglass", "SELECT launches FROM watched_totals") == 150


@pytest.mark.parametrize("command", [["watch"], ["profile", "-Y"]])
def test_a_session_outlives_a_window_that_cannot_be_written(command):
    folder = Path("out")
    folder.mkdir()
    with running(*command, "-o", "out/r", "-s", "none", WATCHED, "lookup", env=TOOL) as program:
        warpglass("start")
        stop()
        shutil.rmtree(folder)
        assert "out/r" in warpglass("start", status=1).stderr
        folder.mkdir()
        warpglass("start")
        tell(program, "steps 4")
        assert scalar(folder / stop(), KERNEL_COUNT) == 20
    assert program.returncode == 0
