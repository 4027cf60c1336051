"""The monitor, GPU metrics, sessions and the flight recorder on a real GPU."""

import json
import os
import sys
import time
from pathlib import Path

import pytest
from harness import BUILD, ROOT, rows, scalar, tuples, warpglass
from record.live.running import running

pytestmark = pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="no GPU")

LIVE = BUILD / "tests" / "gpu" / "live"
COPY_BYTES = 8 << 30
SAMPLE_NS = 100_000
KERNELS_A_STEP = """
    SELECT count(DISTINCT c.id) FROM kernels k JOIN api_calls c ON c.id = k.api_call_id
    JOIN ranges r ON r.name = 'step' AND c.start_ns BETWEEN r.start_ns AND r.end_ns
    GROUP BY r.start_ns ORDER BY r.start_ns"""


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    report = tmp_path_factory.mktemp("sampled") / "sampled.warpglass"
    warpglass("profile", "-o", report, "--gpu-metrics-devices", "cuda-visible", LIVE, "limits")
    refusals = rows(report, "FROM notices WHERE text LIKE '%may not read the GPU%'")
    if refusals and os.geteuid() != 0:
        pytest.skip("counters are not permitted")
    return report


def test_monitor_agrees_with_nvidia_ml_py():
    nvml = pytest.importorskip("pynvml")
    nvml.nvmlInit()
    gpu = nvml.nvmlDeviceGetHandleByIndex(0)

    def theirs():
        rates = nvml.nvmlDeviceGetUtilizationRates(gpu)
        memory = nvml.nvmlDeviceGetMemoryInfo(gpu, nvml.nvmlMemory_v2)
        return {
            "memory.total": (memory.total / 2**20, 1),
            "memory.used": (memory.used / 2**20, 1),
            "utilization.gpu": (rates.gpu, 5),
            "utilization.memory": (rates.memory, 5),
            "temperature.gpu": (nvml.nvmlDeviceGetTemperature(gpu, 0), 1),
            "power.draw": (nvml.nvmlDeviceGetPowerUsage(gpu) / 1000, 10),
            "clocks.current.sm": (nvml.nvmlDeviceGetClockInfo(gpu, nvml.NVML_CLOCK_SM), 30),
            "clocks.current.memory": (nvml.nvmlDeviceGetClockInfo(gpu, nvml.NVML_CLOCK_MEM), 0),
        }

    with running("profile", "-Y", LIVE, "load", 2.5):
        time.sleep(1.5)
        before = theirs()
        (ours,) = json.loads(warpglass("monitor", "-i", 0, "--format", "json").stdout)
        after = theirs()
        processes = nvml.nvmlDeviceGetComputeRunningProcesses(gpu)
    print({name: (before[name][0], ours[name], after[name][0]) for name in before})
    for name, (first, slack) in before.items():
        low, high = sorted([first, after[name][0]])
        assert low - slack <= ours[name] <= high + slack, name
    assert ours["utilization.gpu"] > 90
    assert (ours["name"], ours["uuid"]) == (
        nvml.nvmlDeviceGetName(gpu),
        nvml.nvmlDeviceGetUUID(gpu),
    )
    assert {p["pid"] for p in ours["processes"]} >= {p.pid for p in processes}


def last_copy(report):
    return tuples(
        report, "SELECT start_ns, end_ns FROM kernels WHERE short_name = 'copy' ORDER BY 1"
    )[-1]


@pytest.mark.parametrize("direction", ["read", "write"])
def test_sampled_dram_throughput_is_bytes_over_time(sampled, direction):
    start, end = last_copy(sampled)
    rate = scalar(
        sampled,
        f"SELECT avg(value) FROM gpu_samples WHERE metric = 'dram_{direction}_bytes_per_second' "
        f"AND time_ns BETWEEN {start} AND {end - SAMPLE_NS}",
    )
    print(direction, rate, COPY_BYTES / (end - start) * 1e9)
    assert rate == pytest.approx(COPY_BYTES / (end - start) * 1e9, rel=0.1)


def test_samples_line_up_with_their_kernel(sampled):
    start, end = last_copy(sampled)
    ((first, last),) = tuples(
        sampled,
        f"SELECT min(time_ns), max(time_ns) + {SAMPLE_NS} FROM gpu_samples "
        f"WHERE metric = 'dram_percent' AND value > 40 AND time_ns > {start - 10_000_000}",
    )
    print(first - start, last - end)
    assert abs(first - start) <= 2 * SAMPLE_NS
    assert abs(last - end) <= 2 * SAMPLE_NS
    assert rows(sampled, "FROM losses WHERE source = 'GPU metrics'") == []


def test_no_sample_is_lost_on_a_busy_gpu():
    warpglass("profile", "-o", "r", "--gpu-metrics-devices", "cuda-visible", LIVE, "load", 1.5)
    samples = scalar(
        "r.warpglass", "SELECT count(*) FROM gpu_samples WHERE metric = 'dram_percent'"
    )
    if samples == 0 and os.geteuid() != 0:
        pytest.skip("counters are not permitted")
    assert rows("r.warpglass", "FROM losses WHERE source = 'GPU metrics'") == []
    assert samples > 15000


def test_an_upload_shows_as_received_bytes(sampled):
    ((start, end, size),) = tuples(
        sampled, "SELECT start_ns, end_ns, bytes FROM memory_ops WHERE kind = 'Host-to-Device'"
    )
    rate = scalar(
        sampled,
        "SELECT avg(value) FROM gpu_samples WHERE metric = 'pcie_rx_bytes_per_second' "
        f"AND time_ns BETWEEN {start} AND {end - SAMPLE_NS}",
    )
    # The counter includes the packets' headers.
    assert 0.9 < rate / (size / (end - start) * 1e9) < 1.3


def test_verdicts_from_one_run(sampled):
    found = json.loads(warpglass("stats", "-r", "gpu_metric_sum", "-f", "json", sampled).stdout)

    def verdict(name):
        (row,) = [row for row in found if name in row["Name"]]
        return row["Bound"], row["Busiest"]

    assert verdict("copy(") == verdict("copies") == ("memory", "DRAM")
    assert verdict("multiply<float>") == ("compute", "Instruction issue")
    assert verdict("multiply<double>") == ("compute", "FP64 pipe")
    assert verdict("chase")[0] == "latency"
    assert verdict("multiply_tiles")[1] == "Tensor pipe"
    (one_warp,) = [row for row in found if "chase" in row["Name"]]
    (full,) = [row for row in found if "multiply<float>" in row["Name"]]
    assert one_warp["SMs Active (%)"] < 2 < 95 < full["SMs Active (%)"] <= 100
    assert one_warp["Warps (%)"] < 1 < 70 < full["Warps (%)"] <= 100


def test_nvml_samples_belong_to_the_kernels_device(sampled):
    devices = "SELECT DISTINCT device FROM "
    assert rows(sampled, devices + "kernels") == rows(
        sampled, devices + "gpu_samples WHERE metric = 'power_watts' AND value > 10"
    )


def test_three_reports_from_a_running_pytorch_loop():
    loop = [sys.executable, ROOT / "tests" / "gpu" / "programs" / "training_loop.py"]
    reports = []
    with running("profile", "-Y", "--session-new", "loop", *loop) as program:
        for _ in range(3):
            warpglass("start", "--session", "loop")
            time.sleep(0.4)
            reports.append(warpglass("stop", "--session", "loop").stdout.strip())
    assert program.returncode == 0
    # The steps at a window's edges are cut.
    counts = [[count for (count,) in tuples(report, KERNELS_A_STEP)][2:-2] for report in reports]
    print([(len(steps), set(steps)) for steps in counts])
    assert all(counts)
    assert len({count for steps in counts for count in steps}) == 1


def test_windows_leave_each_launch_of_busy_threads_its_own_call():
    with running("profile", "-Y", "-s", "none", LIVE, "threads") as program:
        for _ in range(6):
            warpglass("start")
            report = warpglass("stop").stdout.strip()
    assert program.returncode == 0
    counts = "SELECT count(*), count(api_call_id), count(DISTINCT api_call_id) FROM kernels"
    ((kernels, with_call, calls),) = tuples(report, counts)
    assert kernels * 0.9 < with_call == calls


def test_a_hung_stream():
    with running("profile", "--keep-last", 0.3, LIVE, "hang"):
        time.sleep(1)
        stopped = warpglass("stop")
    print(stopped.stderr)
    report = stopped.stdout.strip()
    pending = tuples(report, "SELECT name FROM pending_launches ORDER BY age_ns DESC")
    assert [name.split("::")[-1].split("(")[0] for (name,) in pending] == [
        "wait_for_host",
        "tick",
        "tick",
    ]
    assert tuples(report, "SELECT name, age_ns > 9e8 FROM open_calls WHERE domain = 'cuda'") == [
        ("cudaStreamSynchronize", 1)
    ]


def test_a_busy_history_is_whole():
    with running("profile", "--keep-last", 0.5, LIVE, "loop", 2):
        time.sleep(1.5)
        report = warpglass("stop").stdout.strip()
    assert scalar(report, "SELECT duration_ns FROM runs") >= 0.5e9
    assert {count for (count,) in tuples(report, KERNELS_A_STEP)[2:-2]} == {50}
    # A launch made just as tracing is switched off may get no record.
    assert scalar(report, "SELECT count(*) FROM pending_launches") <= 2


def test_measuring_the_launch_that_the_program_stands_on():
    commands = "until copies\nlaunch 2\nmeasure\nuntil <double>\nmeasure\nlist all\n"
    metric = "sm__cycles_active.avg"
    options = ["--interactive", "--replay-mode", "kernel", "--metrics", metric, "-o", "r"]
    shown = warpglass("kernels", *options, LIVE, "limits", input=commands).stdout
    print(shown)
    assert shown.count(metric) == 2
    assert shown.rindex(metric) < shown.index("call    cudaMallocHost")
    assert shown.count("call    cudaMallocHost") == 1
    measured = "SELECT short_name FROM kernels k JOIN kernel_metrics m ON m.kernel_id = k.id "
    assert tuples("r.warpglass", measured + f"WHERE metric = '{metric}' ORDER BY k.id") == [
        ("copy",),
        ("multiply",),
    ]


@pytest.mark.parametrize(
    ("arguments", "commands"),
    [
        ([LIVE, "graphs", 100], "launch 2\nmeasure\nuntil Synchronize\nquit\n"),
        # The section takes several passes, and so several repeats.
        (
            ["--section", "SpeedOfLight", "--replay-mode", "spread", LIVE, "loop", 100],
            "launch\nmeasure\nlaunch 30\nquit\n",
        ),
    ],
    ids=["graph", "spread"],
)
def test_a_measurement_that_ends_at_a_later_stop(arguments, commands):
    metric = "sm__cycles_active.avg"
    result = warpglass("kernels", "--interactive", "--metrics", metric, *arguments, input=commands)
    print(result.stdout)
    assert "Step on to see it" in result.stderr
    assert result.stdout.count(metric) == 1
