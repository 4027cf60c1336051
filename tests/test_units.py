"""Runs the C++ unit tests, one program for each module."""

import subprocess

import pytest
from harness import BUILD, ROOT

MODULES = sorted(folder.name for folder in (ROOT / "tests" / "unit").iterdir())


@pytest.mark.parametrize("module", MODULES)
def test_module(module):
    result = subprocess.run(
        [BUILD / "tests" / "unit" / f"{module}_test"],
        capture_output=True,
        text=True,
        errors="replace",
        env={"RC_PARAMS": "seed=1"},
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[  PASSED  ] 0 tests" not in result.stdout
