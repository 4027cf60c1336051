"""Runs each fuzz target on its seeds and on the inputs that once made it fail."""

import subprocess

import pytest
from harness import BUILD, DATA, ROOT

TARGETS = sorted(path.stem for path in (ROOT / "tests" / "fuzz").glob("*_fuzz.cpp"))


@pytest.mark.parametrize("target", TARGETS)
def test_kept_inputs(target):
    inputs = sorted((DATA / "fuzz" / target.removesuffix("_fuzz")).iterdir())
    result = subprocess.run(
        [BUILD / "tests" / "fuzz" / target, *inputs], capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert str(inputs[-1]) in result.stdout
