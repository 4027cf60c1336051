"""The examples' recordings from an H100, against times taken there with no profiler."""

import pytest
from analysis.programs import MS, analysis, recording, rules
from harness import ROOT, warpglass

# The rule, and the milliseconds that the slow and the fixed program took.
PIPELINES = {
    "sync": ("needless-sync", 103.04, 61.43),
    "pageable": ("pageable-copy", 43.78, 8.95),
    "serial": ("no-overlap", 19.07, 10.38),
    "starved": ("cpu-starved", 100.96, 45.83),
    "launches": ("launch-bound", 11.05, 3.08),
    "malloc": ("allocation-in-loop", 25.89, 15.74),
    "lock": ("lock-contention", 83.09, 31.42),
}
PATTERNS = {
    "stages": ("needless-sync", 48.2, 31.4),
    "residual": ("readback-in-loop", 40.2, 22.4),
    "rows": ("small-copies", 18.3, 5.5),
    "frames": ("pageable-copy", 41.7, 19.4),
    "uploads": ("no-overlap", 31.1, 18.1),
    "staging": ("allocation-in-loop", 241.5, 31.7),
    "reread": ("io-wait", 172.6, 24.3),
    "timesteps": ("launch-bound", 17.0, 6.3),
    "producer": ("cpu-starved", 121.6, 47.8),
    "reporter": ("lock-contention", 94.5, 32.7),
}


def line_with(example, text):
    lines = (ROOT / "examples" / example).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def check_pair(slow, fixed, rule, slow_ms, fixed_ms):
    assert rules(slow)[0] == rule
    assert slow["findings"][0]["predicted_ns"] == pytest.approx(fixed_ms * MS, rel=0.15)
    for found, bare_ms in ((slow, slow_ms), (fixed, fixed_ms)):
        # With no untraced steps, what tracing adds to each launch stays in, and a note says so.
        if rule == "launch-bound" or (rule == "small-copies" and found is slow):
            assert found["unprofiled_ns"] > bare_ms * MS
            assert "Tracing makes launches look dearer" in str(found["caveats"])
        else:
            assert found["unprofiled_ns"] == pytest.approx(bare_ms * MS, rel=0.1)
        (gpu,) = found["devices"]
        assert sum(cause["idle_ns"] for cause in gpu["idle_causes"]) == gpu["idle_ns"]
    left = sum(finding["saving_ns"] for finding in fixed["findings"] if finding["rule"] == rule)
    assert left <= (slow["findings"][0]["saving_ns"] / 10 if rule == "cpu-starved" else 0)


@pytest.mark.parametrize("case", PIPELINES)
def test_a_pipeline_gets_its_finding_and_its_gain(case):
    slow, fixed = recording(case), recording(f"{case}-fixed")
    in_range = ("--range", "work")
    check_pair(analysis(slow, *in_range), analysis(fixed, *in_range), *PIPELINES[case])
    assert rules(analysis(slow))[0] == PIPELINES[case][0]
    assert warpglass("diff", slow, fixed).stdout.startswith("Faster")


@pytest.mark.parametrize("case", PATTERNS)
def test_a_pattern_gets_its_finding_and_its_gain(case):
    slow, fixed = recording("patterns"), recording("patterns-fixed")
    check_pair(analysis(slow, "--range", case), analysis(fixed, "--range", case), *PATTERNS[case])


@pytest.mark.parametrize(
    ("case", "rule", "code"),
    [
        ("item", "readback-in-loop", "seen += score.item()"),
        ("loader", "data-loader", "checksum += value"),
        ("unpinned", "pageable-copy", "non_blocking=fixed"),
        ("eager", "launch-bound", "    trainer.model(trainer.batch)"),
        ("garbage", "gc-pause", "gc.collect()"),
        ("gil", "gil-contention", "sum(value * value"),
    ],
)
def test_a_pytorch_finding_names_the_users_line(case, rule, code):
    top = analysis(recording("torch"), "--range", f"{case}.slow")["findings"][0]
    assert top["rule"] == rule
    source = (ROOT / "examples" / "torch_patterns.py").read_text().splitlines()
    assert top["location"]["file"].endswith("torch_patterns.py")
    assert code in source[top["location"]["line"] - 1]


@pytest.mark.parametrize(
    ("case", "fixed_ms"),
    [("item", 27.5), ("loader", 124.6), ("eager", 3.8), ("garbage", 101.5), ("gil", 23.8)],
)
def test_a_pytorch_prediction_is_near_the_fixed_programs_time(case, fixed_ms):
    top = analysis(recording("torch"), "--range", f"{case}.slow")["findings"][0]
    assert top["predicted_ns"] == pytest.approx(fixed_ms * MS, rel=0.15)


def test_a_thread_that_waits_for_a_worker_is_not_said_to_compute():
    top = analysis(recording("patterns"), "--range", "producer")["findings"][0]
    assert "the launching thread waits in pthread_cond_wait" in top["detail"]


def test_fp32_products_are_found_with_no_counters():
    (finding,) = analysis(recording("torch"), "--range", "fp32.slow")["findings"]
    assert finding["rule"] == "tensor-cores-unused"
    assert finding["location"]["file"].endswith("torch_patterns.py")


@pytest.mark.parametrize(
    ("version", "expected", "code", "fixed_ms"),
    [
        ("naive", ["small-tiles", "uncoalesced-access"], "sum += a[row", [0.56, 2.72]),
        ("coalesced", ["small-tiles"], "sum += a[row", [0.56]),
        ("tiled", ["small-tiles"], "sum += left[", [0.56]),
        ("registers", ["tensor-cores-unused"], "sums[i][j] +=", [0.052]),
    ],
)
def test_each_matrix_product_is_advised_to_become_a_later_one(version, expected, code, fixed_ms):
    found = analysis(recording(f"matmul-{version}"))
    source = (ROOT / "examples" / "matmul.cu").read_text().splitlines()
    assert [finding["rule"] for finding in found["findings"]] == expected
    for finding, real_ms in zip(found["findings"], fixed_ms, strict=True):
        assert code in source[finding["location"]["line"] - 1]
        speedup = next(each["value"] for each in finding["evidence"] if each["unit"] == "x")
        assert found["steps"]["median_ns"] / speedup == pytest.approx(real_ms * MS, rel=0.2)


def test_a_healthy_model_gets_no_findings_but_its_limit():
    found = analysis(recording("torch"), "--range", "healthy.slow")
    assert found["findings"] == []
    assert found["limit"].startswith("Kernels limit")
    assert found["kernel_classes"][0]["name"] == "products"
    assert found["operators"][0]["name"] in ("aten::mm", "aten::addmm")


def test_counters_of_a_second_run_join_the_timeline():
    found = analysis(recording("textbook"))
    top, kernel = found["findings"][0], found["kernels"][0]
    assert (top["rule"], top["subject"]) == ("uncoalesced-access", kernel["name"])
    assert (kernel["short_name"], kernel["bound"]) == ("copy_strided", "memory")
    speedup = next(each["value"] for each in top["evidence"] if each["unit"] == "x")
    assert top["saving_ns"] == pytest.approx(kernel["total_ns"] * (1 - 1 / speedup), rel=0.3)


def test_findings_name_the_range_the_function_and_the_line():
    starved = analysis(recording("starved"), "--range", "work")["findings"][0]
    assert starved["subject"] == "preprocess"
    assert "prepare_on_cpu" in starved["detail"]
    lock = analysis(recording("lock"), "--range", "work")["findings"][0]
    assert lock["subject"] == "pthread_mutex_lock"
    assert lock["location"]["line"] == line_with("pipelines.cu", "lock_guard")


@pytest.mark.parametrize(
    ("case", "question", "real_ms"),
    [
        ("starved", "range:preprocess=4x", 45.83),
        ("starved", "function:prepare_on_cpu=4x", 45.83),
        ("starved", "kernel:iterate=10x", 100.96),
        ("lock", "range:work=2x", 83.09 / 2),
        ("sync", "no-waits", 61.43),
        ("pageable", "pinned-copies", 8.95),
        ("launches", "graph", 3.08),
        ("serial", "overlap", 10.38),
        ("malloc", "no-allocations", 15.74),
    ],
)
def test_a_question_is_answered_as_the_changed_program_ran(case, question, real_ms):
    (answer,) = analysis(recording(case), "--range", "work", "--what-if", question)["what_if"]
    assert answer["predicted_ns"] == pytest.approx(real_ms * MS, rel=0.15)


def test_a_range_that_launches_nothing_gets_no_saving():
    found = analysis(recording("starved"), "--range", "preprocess")
    assert found["findings"] == []
    assert "range:preprocess=2x" in found["caveats"][-1]


def test_text_fits_the_screen():
    for arguments in (
        ["analyze", recording("torch")],
        ["diff", recording("sync"), recording("lock")],
    ):
        assert max(map(len, warpglass(*arguments).stdout.splitlines())) <= 100
