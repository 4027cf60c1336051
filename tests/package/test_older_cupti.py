"""The host half of the counters, with the real libraries of CUDA 12."""

import json

import pytest
from harness import ROOT, warpglass

OLDER = ROOT / ".deps" / "older_cupti"

pytestmark = pytest.mark.skipif(not OLDER.exists(), reason="`./dev test` installs the older CUPTI")


def metrics(*arguments):
    command = ["metrics", "--chip", "gh100", "--format", "json", *arguments]
    return json.loads(warpglass(*command, env={"WARPGLASS_CUDA_PATH": str(OLDER)}).stdout)


def test_it_is_the_one_in_use():
    assert "older_cupti" in warpglass("doctor", env={"WARPGLASS_CUDA_PATH": str(OLDER)}).stdout


def test_a_run_is_planned_and_a_metric_described():
    assert metrics("--set", "full")[0]["Passes"] == 18
    assert "# of bytes read from DRAM" in metrics("dram__bytes_read")[0].values()
