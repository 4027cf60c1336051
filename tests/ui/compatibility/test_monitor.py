"""The command lines of `nvidia-smi`. tests/record/live checks each field's value."""

import pytest
from stand_ins import NVML


def test_a_loop_repeats_the_table(smi):
    with smi.started("-l 1", env=NVML) as loop:
        headings = (line for line in loop.stdout if line.startswith("Driver 580"))
        # They show whole seconds, and a late first table may share its second with the next.
        first, _, third = (next(headings) for _ in range(3))
    assert first != third


def test_dmon(smi):
    with smi.started("dmon -s pucvmet", env=NVML) as loop:
        names, _, first = (loop.stdout.readline().lstrip("#").split() for _ in range(3))
    row = dict(zip(names, first, strict=True))
    assert {"pwr", "sm", "mclk", "pviol", "fb", "sbecc", "rxpci"} <= row.keys()
    assert (row["pwr"], row["fb"]) == ("653", "72000")

    lines = smi("dmon -s=m -d=0.01 -c=3 -i=1", env=NVML).stdout.splitlines()
    assert lines[0].split() == ["#", "gpu", "fb", "bar1"]
    assert [line.split()[0] for line in lines[2:]] == ["1"] * 3


@pytest.mark.parametrize(
    ("style", "lines"),
    [
        ("csv", ["memory.used [MiB], utilization.memory [%]", "72000 MiB, 12 %"]),
        ("csv,noheader", ["72000 MiB, 12 %"]),
        ("csv,nounits", ["memory.used [MiB], utilization.memory [%]", "72000, 12"]),
        ("csv,noheader,nounits", ["72000, 12"]),
    ],
)
def test_queries(smi, style, lines):
    printed = smi(f"--query-gpu=memory.used,utilization.memory --format={style}", env=NVML).stdout
    assert printed.splitlines()[:-1] == lines
    flags = f"--format={style} --query-gpu=memory.used,utilization.memory --id=0"
    assert smi(flags, env=NVML).stdout.splitlines() == lines


def test_processes_lists_and_choices(smi):
    processes = smi("--query-compute-apps=pid,used_memory --format=csv,noheader", env=NVML)
    assert processes.stdout.splitlines()[0] == "4321, 71000 MiB"
    assert [line[:6] for line in smi("-L", env=NVML).stdout.splitlines()] == ["GPU 0:", "GPU 1:"]
    assert smi("-L -i=1,0", env=NVML).stdout.startswith("GPU 1:")
    table = smi("-i=1", env=NVML).stdout
    assert "RTX 4090" in table and "H100" not in table


@pytest.mark.parametrize("flags", ["-pl 300", "-pm 1", "-r", "-lgc 1000", "--gpu-reset"])
def test_no_flag_changes_a_device(smi, flags):
    assert smi(f"-i 0 {flags}", env=NVML, status=2).stdout == ""
