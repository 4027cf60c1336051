"""`monitor`, against a stand-in NVML."""

import ctypes.util
import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import WARPGLASS, wait_for, warpglass
from record.live.terminal import needs_tmux, screen_with, terminal, tmux
from stand_ins import NVML


def monitor(*arguments, mode="", **options):
    return warpglass("monitor", *arguments, env={**NVML, "STAND_IN_NVML": mode}, **options)


def cells(text):
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]


def test_the_table():
    text = monitor().stdout
    table = cells(text)
    assert "Driver 580.95.05 · CUDA 13.0" in text
    assert ["0", "NVIDIA H100 80GB HBM3", "00000000:3B:00.0", "P0", "power cap, heat"] in table
    assert ["1", "NVIDIA GeForce RTX 4090", "00000000:5E:00.0", "P8", "none"] in table
    (heading,) = [row for row in table if "Memory bandwidth" in row]
    assert dict(zip(heading, next(row for row in table if "97%" in row), strict=True)) == {
        "GPU": "0",
        "Busy": "97%",
        "Memory in use": "72000 / 81559 MiB",
        "Memory bandwidth": "12%",
        "Temp": "71 C",
        "Power": "653 / 700 W",
        "Fan": "N/A",
        "SM clock": "1755 MHz",
        "Mem clock": "2619 MHz",
    }
    assert ["0", "4321", "C", "71000 MiB", "python"] in table
    assert ["0", "4323", "C", "N/A", "N/A"] in table
    assert ["1", "900", "G", "300 MiB", "N/A"] in table
    assert "\033" not in text
    assert max(map(len, text.splitlines())) <= 100


def test_a_lost_gpu_does_not_hide_the_others():
    lines = monitor("--query-gpu=index,memory.used", "--format=csv,noheader", mode="lost").stdout
    assert lines == "0, 72000 MiB\n1, [N/A]\n"
    assert "NVIDIA H100" in monitor(mode="lost").stdout


def test_queries():
    fields = "--query-gpu=name,utilization.memory,power.draw,clocks.sm,fan.speed,temperature.gpu"
    assert monitor(fields, "--format=csv", "-i", 0).stdout.splitlines() == [
        "name, utilization.memory [%], power.draw [W], clocks.current.sm [MHz], fan.speed [%], "
        "temperature.gpu",
        "NVIDIA H100 80GB HBM3, 12 %, 652.50 W, 1755 MHz, [N/A], 71",
    ]
    bare = monitor(fields, "--format", "csv,noheader,nounits", "-i", 1).stdout
    assert bare == "NVIDIA GeForce RTX 4090, 1, 21.25, 210, 30, 34\n"
    reasons = "clocks_throttle_reasons.active,clocks_event_reasons.sw_power_cap"
    assert monitor("--query-gpu", reasons, "--format=csv,noheader").stdout.splitlines() == [
        "0x0000000000000024, Active",
        "0x0000000000000001, Not Active",
    ]


def test_processes_stay_text():
    query = "--query-compute-apps=gpu_name,pid,name,used_memory"
    assert monitor(query, "--format=csv").stdout.splitlines() == [
        "gpu_name, pid, process_name, used_gpu_memory [MiB]",
        "NVIDIA H100 80GB HBM3, 4321, python, 71000 MiB",
        'NVIDIA H100 80GB HBM3, 4322, "\'=odd, ""name"" [2J", 500 MiB',
        "NVIDIA H100 80GB HBM3, 4323, [N/A], [N/A]",
    ]


def test_json_has_every_field():
    first, second = json.loads(monitor("--format", "json").stdout)
    assert (first["memory.free"], first["fan.speed"], second["fan.speed"]) == (9079, None, 30)
    listed = monitor("--help-query-gpu").stdout
    assert first.pop("processes")[0]["pid"] == 4321
    assert [name for name in first if name not in listed] == []


@pytest.mark.parametrize("name", ["1", "GPU-bbbb", "0000:5e:00.0", "00000000:5E:00.0"])
def test_choosing_a_gpu(name):
    assert monitor("-L", "-i", name).stdout == (
        "GPU 1: NVIDIA GeForce RTX 4090 (UUID: GPU-bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb)\n"
    )


def test_dmon():
    lines = monitor("dmon", "-s", "pucvmet", "-d", 0.3, "-c", 2).stdout.splitlines()
    assert [line[0] for line in lines] == list("##    ")
    assert len(set(map(len, lines))) == 1
    busy, idle = (dict(zip(lines[0][1:].split(), row.split(), strict=True)) for row in lines[-2:])
    assert 25 <= int(busy["pviol"]) <= 75
    expected = {"pwr": "653", "sm": "97", "mem": "12", "fb": "72000", "rxpci": "9000", "sbecc": "1"}
    assert busy.items() >= expected.items()
    assert (idle["gpu"], idle["pviol"], idle["sbecc"]) == ("1", "0", "-")
    stamped = monitor("dmon", "-s", "c", "-o", "DT", "-c", 1).stdout.splitlines()[2]
    assert re.fullmatch(r" \d{8} \d\d:\d\d:\d\d +0 +2619 +1755", stamped)


def test_a_loop_has_one_heading_and_streams():
    command = [WARPGLASS, "--query-gpu=index", "--format=csv", "-lms", "10"]
    with subprocess.Popen(command, env=NVML, stdout=subprocess.PIPE, text=True) as loop:
        lines = [loop.stdout.readline() for _ in range(5)]
        loop.terminate()
    assert "".join(lines) == "index\n0\n1\n0\n1\n"


def test_writing_to_a_file():
    assert monitor("--query-gpu=index", "-l", "-c", 1, "-f", "log.csv").stdout == ""
    assert Path("log.csv").read_text() == "index\n0\n1\n"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--query-gpu=memory.usde"], 2, "memory.used"),
        (["--query-gpu=index", "--format=xml"], 2, "csv"),
        (["dmon", "-s", "x"], 2, "pucvmet"),
        (["-l", "0"], 2, "millisecond"),
        (["-l", "nan"], 2, "millisecond"),
        (["--live", "-L"], 2, "choose one"),
        (["-s", "pum"], 2, "monitor dmon"),
        (["--live", "-f", "log"], 2, "use dmon"),
        (["-pl", "300"], 2, "only reads"),
        (["-i", "7"], 1, "no GPU 7"),
        (["--live"], 1, "needs a terminal"),
    ],
)
def test_refusals(arguments, status, words):
    assert words in monitor(*arguments, status=status).stderr


def test_a_driver_that_is_not_loaded():
    assert "Driver Not Loaded" in monitor(mode="unloaded", status=1).stderr


@pytest.mark.skipif(bool(ctypes.util.find_library("nvidia-ml")), reason="there is a driver")
def test_no_driver():
    assert "no NVIDIA driver was found" in warpglass("monitor", status=1).stderr


def test_nothing_that_sets_is_named_in_the_program():
    assert not re.search(rb"nvml[A-Za-z]*(Set|Reset|Clear)[A-Z]", WARPGLASS.read_bytes())


@needs_tmux
def test_the_dashboard():
    library = "LD_LIBRARY_PATH=" + NVML["LD_LIBRARY_PATH"]
    with terminal("env", library, WARPGLASS, "monitor", "--live", "-l", 0.05):
        screen = screen_with("q quits")
        for text in ["Memory in use: 72000 / 81559 MiB", "Memory bandwidth: 12%", "power cap"]:
            assert text in screen
        # The graphs grow with time.
        wait_for(lambda: "█" * 20 in tmux("capture-pane", "-p"))
        tmux("send-keys", "Down")
        screen_with("Power: 21 / 450 W")
        tmux("resize-window", "-x", 20, "-y", 5)
        tmux("resize-window", "-x", 100, "-y", 40)
        screen_with("q quits")
        tmux("send-keys", "q")
        assert "Memory" not in screen_with("ended with 0")
