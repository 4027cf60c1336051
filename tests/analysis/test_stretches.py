"""A report with more events than the limit is read in stretches, and gives the same results."""

import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from analysis.models import FLOPS, MB, Model, account, transformer
from analysis.programs import (
    MS,
    US,
    Program,
    analysis,
    limit_for,
    loop,
    recording,
    rules,
    taking_turns,
)
from harness import BUILD, in_background, is_sanitized, warpglass
from pytest import approx

# What is measured must be equal. At each cut a simulation starts with the host and the GPU as they
# were, so a gain may miss by about a step for each stretch: this share of the steady state here.
GAIN_TOLERANCE = 0.03
MEASURED = ("wall_ns", "steady_ns", "steps", "kernel_classes", "operators", "limit")


def check_alike(report, *arguments, stretches=6):
    """Returns the analysis in stretches."""
    whole = analysis(report, *arguments)
    cut = analysis(report, *arguments, *limit_for(report, stretches))
    near = {"abs": GAIN_TOLERANCE * whole["steady_ns"]}

    def pick(rows, *keys):
        return [[row[key] for key in keys] for row in rows]

    assert {key: cut[key] for key in MEASURED} == {key: whole[key] for key in MEASURED}
    kernel_keys = ("name", "launches", "total_ns")
    assert sorted(pick(cut["kernels"], *kernel_keys)) == sorted(
        pick(whole["kernels"], *kernel_keys)
    )
    for devices in ("devices", "steady_devices"):
        for ours, theirs in zip(cut[devices], whole[devices], strict=True):
            causes = [dict(pick(d.pop("idle_causes"), "cause", "idle_ns")) for d in (ours, theirs)]
            assert ours == theirs
            for cause in causes[0].keys() | causes[1].keys():
                assert causes[0].get(cause, 0) == approx(causes[1].get(cause, 0), **near)
    finding_keys = ("rule", "subject", "location")
    assert pick(cut["findings"], *finding_keys) == pick(whole["findings"], *finding_keys)
    for key in ("findings", "what_if"):
        for ours, theirs in zip(cut[key], whole[key], strict=True):
            assert ours["saving_ns"] == approx(theirs["saving_ns"], **near)
    for key in ("replayed_ns", "unprofiled_ns", "combined_saving_ns"):
        assert cut[key] == approx(whole[key], **near)
    if whole["steady_floor"]:
        assert cut["steady_floor"]["floor_ns"] == approx(whole["steady_floor"]["floor_ns"], **near)
    return cut


def test_a_loop_with_start_up_warm_up_and_shutdown():
    program = Program()
    for _ in range(250):  # More than a stretch, with a loop of its own.
        program.launch(10 * US, "initialize")
    for step in range(400):
        with program.range("step"):
            program.compute(20 * MS if step < 2 else 0)
            taking_turns(program, step)
    for _ in range(500):
        with program.range("save"):
            program.compute(10 * US)
    questions = ("--what-if", "no-waits", "--what-if", "kernel:scale=2x")
    found = check_alike(program.save(), *questions)
    assert (found["steps"]["count"], found["steps"]["warm_up_count"]) == (400, 2)
    assert "These figures are for steps" in found["findings"][0]["detail"]


@pytest.mark.parametrize("name", ["sync", "launches", "malloc"])
def test_recordings_from_an_h100(name):
    assert check_alike(recording(name), stretches=4)["findings"]


@pytest.mark.parametrize("seed", range(4))
def test_any_limit_gives_the_findings_of_one_piece(seed):
    """Even one that leaves a stretch room for three steps, in a loop that lies anywhere."""
    chance = random.Random(seed)
    launches, kernel_ns = chance.randint(1, 6), chance.randint(200, 400) * US
    ending = chance.choice([Program.wait, Program.read_back])
    program = Program()

    def other_work():
        for _ in range(chance.randint(0, 400)):
            with program.range("other"):
                program.compute(US)

    other_work()
    for _ in range(chance.randint(70, 130)):
        with program.range("step"):
            program.compute(chance.randint(launches * kernel_ns // 2, launches * kernel_ns))
            for index in range(launches):
                program.launch(kernel_ns, f"stage{index}")
            ending(program)
    other_work()
    assert check_alike(program.save(), stretches=chance.randint(10, 20))["findings"]


def test_a_limit_that_is_too_low_to_be_right_is_raised(monkeypatch):
    monkeypatch.delenv("WARPGLASS_LEAST_ANALYSIS_LIMIT")
    report = recording("lock")
    assert analysis(report, "--analysis-limit", 100) == analysis(report)


def test_launches_that_are_always_late_are_so_in_a_part_with_few_of_them():
    """As on a GPU that is shared, where each step first waits for its turn."""
    program = Program()
    for _ in range(70):  # At start-up they are prompt.
        program.launch(US, "initialize")
    for _ in range(120):
        with program.range("step"):
            program.gpu_idle = program.now + 2 * MS
            program.launch(MS)
            program.wait()
    report = program.save()
    assert rules(check_alike(report)) == rules(analysis(report, "--steps", "11:22"))
    assert rules(analysis(report)) == ["needless-sync"]


def test_a_loop_that_holds_too_few_of_the_launches_is_none():
    program = Program()
    for index in range(400):
        program.launch(100 * US, "smooth" if index < 220 else f"stage{index}")
        program.wait()
    assert check_alike(program.save(), stretches=8)["steps"] is None


def test_a_host_that_runs_ahead_of_a_loop_that_has_no_range():
    program = Program()
    for step in range(200):
        for layer in range(5):
            program.launch((layer + 1) * 100 * US, f"layer{layer}")
        program.compute(0 if step < 5 else 1475 * US)
    program.wait()
    steps = check_alike(program.save())["steps"]
    assert (steps["name"], steps["count"], steps["found_by"]) == ("layer0", 200, "pattern")


@pytest.mark.parametrize("stretches", [3, 4])
def test_nested_ranges_and_warm_up_outside_the_steps(stretches):
    program = Program()

    def forward():
        with program.range("in Model"):
            for _ in range(6):
                with program.range("in Block"):
                    program.launch(100 * US, "attend")
                    program.launch(50 * US, "project")

    for _ in range(24):
        forward()
        program.wait()
    for _ in range(20):
        with program.range("step"):
            forward()
            for _ in range(12):
                program.launch(50 * US, "update")
            program.wait()
            program.compute(500 * US)
    for _ in range(2100):  # So that half of the steps share a stretch with the warm-up.
        with program.range("save"):
            program.compute(US)
    report = program.save()
    whole, cut = (analysis(report, *limit) for limit in ([], limit_for(report, stretches)))
    assert [cut[key] for key in MEASURED] == [whole[key] for key in MEASURED]
    assert rules(cut) == rules(whole)
    steps = cut["steps"]
    assert (steps["name"], steps["count"], steps["found_by"]) == ("step", 20, "range")


def test_waits_in_every_step_and_after_the_loop_are_no_warm_up():
    program = Program()
    for _ in range(450):  # So that the last stretch begins early in the loop.
        with program.range("load"):
            program.compute(10 * US)
    for _ in range(60):
        with program.range("step"):
            program.launch(MS)
            program.wait()
    program.wait()
    steps = check_alike(program.save(), stretches=3)["steps"]
    assert (steps["name"], steps["count"], steps["warm_up_count"]) == ("step", 60, 0)


@pytest.mark.parametrize("name", ["step", "mark"])
def test_a_short_loop_after_stretches_of_tuning(name):
    program = Program()
    for trial in range(60):
        program.call("cuModuleLoadData", "set-up", 20 * MS, domain="driver")
        for _ in range(trial * 7 % 11 + 10):
            program.launch(100 * US, f"trial{trial}")
        program.wait()
    for _ in range(20):
        with program.range(name):
            for layer in range(4):
                program.launch(200 * US, f"layer{layer}")
            program.wait()
    steps = check_alike(program.save())["steps"]
    assert (steps["count"], steps["found_by"]) == (20, "range" if name == "step" else "pattern")


def test_a_run_with_no_loop():
    program = Program()
    for index in range(400):
        program.compute((index * 37 % 11 + 1) * 100 * US)
        program.launch((index * 13 % 7 + 1) * 100 * US, f"stage{index // 2}")
        program.wait()
    found = check_alike(program.save())
    assert found["steps"] is None and found["findings"]


def test_work_that_crosses_cuts_in_several_processes():
    program = Program()
    program.add("processes", id=2, run_id=1, pid=200, command="./other")
    program.add("threads", id=2, process_id=2, tid=200)
    program.add("devices", run_id=1, id=1, name="Test GPU", compute_major=9, sm_count=100)
    program.add("streams", id=2, process_id=2, device=1, context=1, stream=7, kind="default")
    with program.range("background"):
        for _ in range(3):  # Each of these outlasts a stretch.
            program.launch(95 * MS, "persistent")
        program.wait()
    for table in ("api_calls", "ranges", "kernels"):
        for row in program.tables[table]:
            row["stream_id" if table == "kernels" else "thread_id"] = 2
    program.now = program.gpu_idle = 0
    for step in range(300):
        with program.range("step"):
            taking_turns(program, step)
    found = check_alike(program.save())
    assert {kernel["short_name"]: kernel["launches"] for kernel in found["kernels"]} == {
        "persistent": 3,
        "scale": 300,
    }


def test_stretches_with_no_gpu_work_count_as_idle():
    program = Program()
    for step in range(200):
        with program.range("step"):
            taking_turns(program, step)
        for _ in range(800 if step == 100 else 0):
            with program.range("checkpoint"):
                program.compute(100 * US)
    whole, cut = (analysis(program.save(), *limit) for limit in ([], ["--analysis-limit", 500]))
    assert cut["steady_devices"][0]["idle_ns"] == whole["steady_devices"][0]["idle_ns"]
    assert cut["steps"]["count"] == approx(200, abs=1)
    assert set(rules(cut)) == set(rules(whole))


def test_a_run_with_no_gpu_work():
    check_alike(loop(lambda program, _: program.compute(MS), steps=200))


@pytest.mark.parametrize(("late_ns", "is_found"), [(250 * US, True), (100 * US, False)])
def test_a_fault_in_some_stretches_is_judged_by_its_share_of_the_whole(late_ns, is_found):
    def body(program, step):
        program.launch(MS)
        program.read_back()
        program.compute(late_ns if step >= 250 else 25 * US)

    assert bool(check_alike(loop(body, steps=300))["findings"]) == is_found


def test_stretches_that_are_like_a_sample_have_its_findings():
    def body(program, step):
        program.launch(MS)
        program.read_back()
        program.compute((508 if 340 <= step < 480 else 500 if step < 720 else 250) * US)

    (finding,) = check_alike(loop(body, steps=800), stretches=20)["findings"]
    # By their own figures the slower steps would save the most. No sample lies among them.
    first, last = map(int, re.findall(r"for steps (\d+) to (\d+)", finding["detail"])[0])
    assert 1 < first < last < 340 or 480 < first < last < 800


def test_a_late_fault_is_found_though_no_sample_has_it():
    def body(program, step):
        program.launch(MS)
        program.read_back()
        if 660 <= step < 760:
            program.call("cudaMalloc", "allocate", MS)
            program.call("cudaFree", "free", MS)

    assert "allocation-in-loop" in rules(check_alike(loop(body, steps=800), stretches=16))


def test_sorts_of_steps_that_no_one_stretch_holds_together():
    def body(program, step):
        program.launch(MS, "forward")
        if not 100 <= step < 170:
            program.launch(2 * MS, "backward")
        program.wait()

    sorts = check_alike(loop(body, steps=300), stretches=10)["steps"]["sorts"]
    assert {sort["name"]: sort["count"] for sort in sorts} == {"training": 230, "evaluation": 70}


def test_a_range_and_a_question_that_only_some_stretches_hold():
    program = Program()
    for name, launches in [("first", 100), ("train", 300), ("last", 100)]:
        with program.range(name):
            for _ in range(launches):
                program.compute(400 * US)
                program.launch(600 * US, name + "_kernel")
                program.wait()
    report = program.save()
    check_alike(report, "--range", "train", "--what-if", "kernel:train_kernel=2x")
    for option, word in [("--range", "trian"), ("--what-if", "kernel:trian=2x")]:
        refusal = warpglass("analyze", option, word, "--analysis-limit", 700, report, status=1)
        assert "named `trian`" in refusal.stderr
    warpglass("analyze", "--analysis-limit", 0, report, status=2)


@pytest.mark.parametrize("part", [("--steps", "50:250"), ("--time", "0.05:0.25")])
def test_a_chosen_part(part):
    check_alike(loop(taking_turns, steps=300), *part)


def test_breakdown_and_diff():
    before, after = transformer(steps=40), transformer("after", 300 * US, steps=40)
    limit = limit_for(before, 7)
    assert account("breakdown", before, *limit) == account("breakdown", before)
    whole, cut = (account("diff", after, *more, before) for more in ([], limit))
    assert cut["verdict"]["outcome"] == "slower"
    assert {**cut, "findings": None, "idle": None} == {**whole, "findings": None, "idle": None}


def test_a_leak_that_no_stretch_shows_alone():
    model = Model()
    origin = model.origin(10)
    for step in model.steps(240):
        model.matmul("forward", origin, MS, FLOPS)
        with model.operator("aten::clone", "forward", origin):
            if step % 40 == 0:
                model.allocate(100 * MB)
    assert "memory-growth" in rules(analysis(model.save(), "--analysis-limit", 200))


@pytest.mark.parametrize("limit", [[], ["--analysis-limit", 1000]])
def test_slow_steps_late_in_a_run_are_said(limit):
    def run(name, late_ns):
        def body(program, step):
            program.launch(late_ns if 560 <= step < 580 else 40 * MS, "solve")
            program.launch(10 * MS, "update")
            program.wait()

        return loop(body, steps=600, name=name)

    even, slowed = run("even", 41 * MS), run("slowed", 90 * MS)
    assert analysis(even, *limit)["slow_steps"] is None
    found = analysis(slowed, *limit)
    slow = found["slow_steps"]
    assert (slow["first"], slow["last"], slow["cause"]) == (561, 580, "the kernel solve")
    assert (slow["step_ns"], slow["usual_step_ns"]) == approx((100 * MS, 50 * MS), rel=0.01)
    assert any("--steps 561:580" in note for note in found["caveats"])
    assert "After: Steps 561 to 580" in warpglass("diff", *limit, even, slowed).stdout


def test_a_pause_that_recurs_makes_no_steps_slow():
    def body(program, step):
        program.launch(50 * MS)
        program.wait()
        program.compute(500 * MS if step % 3 == 0 else 0)

    assert analysis(loop(body, steps=300))["slow_steps"] is None


def test_millions_of_steps_are_counted_in_blocks():
    steps = 2_100_000
    Path("storm.sql").write_text(f"""
        INSERT INTO stored.runs (id, kind, duration_ns) VALUES (1, 'timeline', {steps * 100});
        INSERT INTO stored.processes (id, run_id) VALUES (1, 1);
        INSERT INTO stored.threads (id, process_id) VALUES (1, 1);
        INSERT INTO stored.range_labels (id, name) VALUES (1, 'step');
        INSERT INTO stored.ranges (id, start_ns, duration_ns, thread_id, label_id)
        SELECT i + 1, i * 100, 100, 1, 1 FROM range({steps}) t(i);""")
    subprocess.run([BUILD / "bench/bin/sql_report", "storm.sql", "storm.warpglass"], check=True)
    found = analysis("storm", "--analysis-limit", steps // 2)["steps"]
    assert (found["name"], found["count"], found["median_ns"]) == ("10 × step", steps // 10, 1000)


@pytest.mark.skipif(is_sanitized(), reason="a sanitizer's own memory would count")
def test_many_long_names_take_little_more_memory_than_their_size():
    count, letters = 20_000, 1600
    Path("names.sql").write_text(f"""
        INSERT INTO stored.runs (id, kind, duration_ns) VALUES (1, 'timeline', {count});
        INSERT INTO stored.processes (id, run_id) VALUES (1, 1);
        INSERT INTO stored.threads (id, process_id) VALUES (1, 1);
        INSERT INTO stored.range_labels (id, name)
        SELECT i + 1, repeat(md5(i::VARCHAR), {letters // 32}) FROM range({count}) t(i);
        INSERT INTO stored.ranges (id, start_ns, duration_ns, thread_id, label_id)
        SELECT i + 1, i, 1, 1, i + 1 FROM range({count}) t(i);""")
    subprocess.run([BUILD / "bench/bin/sql_report", "names.sql", "names.warpglass"], check=True)

    def peak_bytes(report):
        with in_background("analyze", report) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss * 1024

    assert peak_bytes("names") - peak_bytes(loop(taking_turns)) < 4 * count * letters


def running_ahead(ending):
    """A loop that the GPU holds back, whose host has launched it all long before its end."""
    program = Program()
    for _ in range(300):
        with program.range("step"):
            program.launch(MS, "solve")
            program.launch(100 * US, "update")
            program.compute(200 * US)
    program.now = program.gpu_idle + 50 * MS
    if ending == "frees":
        program.call("cudaFree", "free")
    if ending == "waits":
        program.wait()
    for _ in range(200):
        with program.range("exit"):
            program.compute(100 * US)
    return program.save()


@pytest.mark.parametrize("ending", ["exits", "frees"])
def test_a_gain_stays_where_a_host_that_ran_ahead_never_waits(ending):
    report = running_ahead(ending)
    for cut in ([], limit_for(report, 2), limit_for(report, 7), ["--time", "0:0.35"]):
        found = analysis(report, "--what-if", "kernel:solve=2x", *cut)
        assert found["what_if"][0]["saving_ns"] == approx(150 * MS, rel=GAIN_TOLERANCE), cut
        assert found["kernels"][0]["critical_ns"] == approx(300 * MS, rel=GAIN_TOLERANCE), cut


def test_a_part_has_no_gain_where_its_host_comes_late_to_a_wait_beyond_it():
    found = analysis(running_ahead("waits"), "--what-if", "kernel:solve=2x", "--time", "0:0.35")
    assert found["what_if"][0]["saving_ns"] == 0
