"""The flags of `nsys stats`. tests/analysis checks the numbers, and the CUDA and NVTX headers."""

import csv
import json
from pathlib import Path

import pytest
from harness import STAND_IN, warpglass
from stand_ins import TOUR

SUMMARY = "Time (%),Total Time (ns),{},Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name"
READERS = {
    "csv": lambda text: list(csv.DictReader(text.splitlines())),
    "tsv": lambda text: list(csv.DictReader(text.splitlines(), delimiter="\t")),
    "json": json.loads,
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The name that a script would give for it."""
    path = tmp_path_factory.mktemp("stats") / "tour.nsys-rep"
    warpglass("profile", "-o", path, "-s", "none", *TOUR, env=STAND_IN)
    return path


@pytest.mark.parametrize("style", READERS)
def test_formats_for_scripts(nsys, report, style):
    flags = f"stats --report=cuda_gpu_kern_sum:base --format={style} --timeunit=msec"
    longest = READERS[style](nsys(flags, report).stdout)[0]
    assert longest["Name"] == "spin"
    assert float(longest["Total Time (ms)"]) == pytest.approx(2, rel=0.03)


def test_formats_for_people(nsys, report):
    column = nsys("stats -r=cuda_gpu_mem_size_sum -f=column", report).stdout
    assert "(cuda_gpu_mem_size_sum)" in column and "|" not in column
    assert "[CUDA memcpy Host-to-Device]" in column and "[CUDA memset]" in column
    table = nsys("stats -q -r=cuda_gpu_kern_sum:mangled -f=table", report).stdout
    assert table.startswith("+-") and "| _Z4spinx" in table


def test_files_and_the_hosts_headers(nsys, report):
    counts = {"osrt": "Num Calls", "syscall": "Num Calls", "openmp": "Count", "openacc": "Count"}
    names = ",".join(f"{name}_sum" for name in counts)
    result = nsys(f"stats --report={names},nvtx_sum --output=out --force-export=true", report)
    assert result.stdout.strip() == ""
    for name, column in counts.items():
        assert Path(f"out_{name}_sum.csv").read_text().splitlines()[0] == SUMMARY.format(column)
    ranges = READERS["csv"](Path("out_nvtx_sum.csv").read_text())
    assert {row["Style"] for row in ranges} == {"PushPop"}


def test_export(nsys, report):
    nsys("export --type=sqlite --force-overwrite=true --output=out.sqlite", report)
    printed = nsys("stats -q -r cuda_gpu_kern_sum:base -f csv out.sqlite").stdout
    assert READERS["csv"](printed)[0]["Name"] == "spin"
