"""The slow programs of bench/pairs, as recorded on an H100. The rules were written with them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from analysis.programs import US, Program, analysis, recording, rules
from harness import ROOT


@pytest.mark.parametrize(
    ("case", "rule", "advice", "fixed_us"),
    [
        ("attention", "written-out-attention", "scaled_dot_product_attention", 98),
        ("rms_norm", "written-out-normalization", "rms_norm", 295),
        ("cross_entropy", "written-out-loss", "cross_entropy", 669),
        ("activation", "unfused-chain", "torch.compile", 285),
        ("array_formula", "unfused-chain", "cupy.fuse", 280),
        ("channels_first", "layout-changes", "channels_last", 2148),
        ("vocabulary", "odd-size", "50,304", 1342),
        ("full_precision", "tensor-cores-unused", "TF32", 5287),
    ],
)
def test_the_only_finding_is_the_fix_and_the_fixed_step_is_near_the_floor(
    case, rule, advice, fixed_us
):
    found = analysis(recording(f"pairs/{case}"))
    (finding,) = found["findings"]
    assert finding["rule"] == rule and advice in finding["advice"]
    assert finding["location"]["file"].endswith("cases.py")
    real = found["steps"]["median_ns"] / (fixed_us * US)
    assert finding["speedup_low"] <= real <= finding["speedup_high"]
    assert fixed_us * US / 2 < found["floor_ns"] < fixed_us * US


@pytest.mark.parametrize(
    ("case", "rule", "fixed_us"),
    [
        ("sliced_stencil", "unfused-chain", 321),
        ("frame_uploads", "pageable-copy", 647),
        ("row_uploads", "small-copies", 117),
    ],
)
def test_a_step_from_diagnose_is_fixed_within_its_range_and_near_its_floor(case, rule, fixed_us):
    found = analysis(recording(f"pairs/{case}"))
    (finding,) = found["findings"]
    assert finding["rule"] == rule
    real = found["step_ns"] / (fixed_us * US)
    assert finding["speedup_low"] <= real <= finding["speedup_high"]
    assert 0.65 * fixed_us * US < found["floor_ns"] < fixed_us * US


def test_causal_attention_far_behind_its_host_has_its_own_step_and_a_floor_below_that():
    found = analysis(recording("pairs/tuned_attention"))
    assert rules(found) == []
    assert found["step_ns"] == pytest.approx(1065 * US, rel=0.02)
    assert found["floor_ns"] < 0.7 * found["step_ns"]


def test_jax_with_no_jit_is_told_so_and_nothing_else():
    (finding,) = analysis(recording("pairs/unjitted"))["findings"]
    assert finding["rule"] == "op-by-op-dispatch"
    assert finding["speedup"] > 100


def test_jax_with_no_jit_is_known_though_each_slice_uploads_its_indices():
    program = Program("python stencil.py")
    for _ in range(30):
        for name in ("pad", "slice", "slice", "subtract", "slice", "divide"):
            program.compute(100 * US)
            for _ in range(2):
                program.upload(US, 4)
            with program.range(f"XlaModule:#hlo_module=jit_{name}#", domain="TSL"):
                program.launch(2 * US, f"loop_{name}_fusion")
    program.wait()
    assert rules(analysis(program.save()))[0] == "op-by-op-dispatch"


def test_fused_attention_has_no_findings():
    assert rules(analysis(recording("pairs/attention_training-fixed"))) == []


def benchmark(*arguments):
    command = [sys.executable, ROOT / "bench" / "run.py", "pairs", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_benchmark_counts_misses_and_false_findings():
    """All three cases have one recording, which predicts 4.2 times from a normalization."""
    expected = {"right": ["written-out-normalization"], "wrong": ["odd-size"], "tuned": []}
    lines = [{"case": case, "rules": names} for case, names in expected.items()]
    steps = {"right": 400, "right:fixed": 100, "wrong": 200, "wrong:fixed": 100, "tuned": 100}
    lines += [{"loop": loop, "step_ns": us * US} for loop, us in steps.items()]
    Path("times.jsonl").write_text("\n".join(map(json.dumps, lines)))
    for case in expected:
        Path(f"{case}.warpglass").symlink_to(recording("pairs/rms_norm"))
    screen = benchmark("--recorded", ".").stdout
    assert "names the fix: 1 of 2" in screen and "inside the range: 1 of 2" in screen
    assert "Tuned programs with a finding: 1 of 1" in screen


OUTSIDE = """
import numpy
from catalog import pair

@pair("odd-size")
def same(fixed):
    return lambda: numpy.ones(3)

@pair("odd-size")
def different(fixed):
    return lambda: numpy.ones(3) + fixed

@pair("odd-size")
def broken(fixed):
    raise ValueError("no luck")
"""


def test_a_batch_from_outside_is_checked_and_its_bad_cases_are_named():
    Path("mine_pairs.py").write_text(OUTSIDE)
    done = benchmark("--from", ".", "--dry-run")
    assert done.returncode == 1 and "1 cases ran" in done.stdout
    assert "different is left out: its fix changes the result from 1 to 2" in done.stdout
    assert "broken is left out: ValueError('no luck')" in done.stdout
    assert "are: mine." in benchmark("--from", ".", "yours", "--dry-run").stderr
