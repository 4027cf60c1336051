"""A program's own loop, among a compiler's trials and a model's layers."""

from contextlib import nullcontext

import pytest
from analysis.programs import MS, US, Program, analysis, limit_for, loop, rules
from report.formats.foreign_files import kernel, span, write_trace

STEPS = 30


def compile_kernel(program):
    program.compute(200 * MS)
    program.call("cuModuleLoadData", "set-up", MS, domain="driver")


def step(program):
    for name in ("embed", "attend", "project", "attend", "project", "update"):
        program.launch(500 * US, name)


@pytest.mark.parametrize("trials", [6, 100], ids=["no loop stands out", "the tuner's does"])
def test_tuning_before_the_loop_is_start_up(trials):
    program = Program("python train.py")
    for candidate in range(16):
        compile_kernel(program)
        for _ in range(trials):
            program.launch(100 * US, "clear_cache")
            program.launch(100 * US, f"candidate_{candidate}")
        program.wait()
    compile_kernel(program)
    start_ns = program.now
    for _ in range(STEPS):
        step(program)
    program.wait()
    compile_kernel(program)
    program.launch(10 * US, "print_result")

    found = analysis(program.save())
    assert (found["steps"]["name"], found["steps"]["count"]) == ("embed", STEPS)
    assert found["steps"]["start_up_ns"] == start_ns
    assert found["findings"] == []


def test_compiling_inside_the_loop_is_no_start_up():
    program = Program("python train.py")
    for index in range(3 * STEPS):
        step(program)
        if index < 2 * STEPS and index % 5 == 4:
            program.call("cuModuleLoadData", "set-up", 200 * MS, domain="driver")
    program.wait()

    found = analysis(program.save())
    assert found["steps"]["count"] == 3 * STEPS
    assert rules(found)[0] == "recompilation"


@pytest.mark.parametrize(
    ("function", "rule"),
    [("compile_fx_inner", "recompilation"), ("cudagraphify.<locals>.run", "cpu-starved")],
)
def test_running_compiled_code_is_not_compiling(function, rule):
    def body(program, _):
        frame = program.stack(function, "/env/site-packages/torch/_inductor/compile_fx.py")
        program.compute(10 * MS, frame)
        program.launch(MS)

    assert rules(analysis(loop(body))) == [rule]


@pytest.mark.parametrize(("inner", "steps"), [("layer", 1), ("decode step", STEPS)])
def test_what_repeats_inside_a_profilers_only_step(inner, steps):
    program = Program("python infer.py")
    with program.range("ProfilerStep#3"):
        for _ in range(STEPS):
            with program.range(inner):
                step(program)
        program.wait()

    found = analysis(program.save())["steps"]
    assert (found and found["count"]) == steps


def launch(program, *kernels, ns=500 * US):
    for name in kernels:
        program.launch(ns, name)


def sorts(program):
    """Each sort's count and its p50 in whole milliseconds."""
    program.wait()
    found = analysis(program.save())["steps"]["sorts"]
    return {sort["name"]: (sort["count"], round(sort["p50_ns"] / MS)) for sort in found}


@pytest.mark.parametrize("ranges", [("step", "step"), ("prefill", "decode"), (None, None)])
def test_prefill_and_decode_are_kept_apart(ranges):
    program = Program("python serve.py")
    for index in range(60):
        is_prefill = index % 20 == 0
        name = ranges[not is_prefill]
        with program.range(name) if name else nullcontext():
            launch(program, "embedding", ns=10 * US)
            if is_prefill:
                launch(program, *["sgemm", "flash_fwd"] * 2, ns=5 * MS)
            else:
                launch(program, *["gemv", "paged_attention"] * 2)
    assert sorts(program) == {"decode": (57, 2), "prefill": (3, 20)}


@pytest.mark.parametrize("evaluating", ["step", "check", None])
def test_accumulation_update_and_evaluation_are_kept_apart(evaluating):
    program = Program("python train.py")
    for index in range(1, 41):
        with program.range("step"):
            launch(program, "embedding", "sgemm", "softmax", "loss", "softmax_backward", "sgemm")
            if index % 4 == 0:
                launch(program, "multi_tensor_apply_adam", ns=MS)
        if index % 16 == 0:
            with program.range(evaluating) if evaluating else nullcontext():
                launch(program, "embedding", "sgemm", "softmax", "loss")
    assert sorts(program) == {"accumulation": (30, 3), "update": (10, 4), "evaluation": (2, 2)}


def test_a_slow_step_stays_among_its_like_and_shows_in_their_p99():
    def body(program, index):
        program.compute(20 * MS if index == 25 else 0)
        launch(program, f"sgemm_tile{index % 3}", "softmax")
        program.wait()

    steps = analysis(loop(body))["steps"]
    assert [sort["name"] for sort in steps["sorts"]] == ["step"]
    assert [round(steps[key] / MS) for key in ("p50_ns", "p99_ns")] == [1, 21]


def test_an_unknown_sort_is_named_by_what_it_adds():
    program = Program()
    for index in range(1, 31):
        with program.range("step"):
            launch(program, "forces", "integrate")
            if index % 10 == 0:
                launch(program, "neighbours", ns=4 * MS)
    assert sorts(program) == {"step": (27, 1), "with neighbours": (3, 5)}


@pytest.mark.parametrize("stream", [7, 8])
def test_a_kernel_that_outlasts_later_steps_is_not_waited_for(stream: int) -> None:
    """On another stream it is a persistent kernel. On the same, its time was taken wrongly."""
    events = [kernel("listen", 1500, 3_000_000, 99, stream=stream)]
    events.append(span("cuda_runtime", "cudaLaunchKernel", 1490, 5, correlation=99))
    for step in range(10):
        events.append(span("user_annotation", "step", 1000 * step, 1000))
        launch = span("cuda_runtime", "cudaLaunchKernel", 1000 * step, 5, correlation=step + 1)
        events += [launch, kernel("gemm", 1000 * step + 10, 400, step + 1)]
    steps = analysis(write_trace("t.json", events))["steps"]
    assert (steps["count"], steps["warm_up_count"], steps["median_ns"]) == (10, 0, MS)


def test_a_few_launches_between_a_graphs_replays_are_no_step():
    program = Program("python train.py")
    for index in range(STEPS):
        with program.range("step"):
            program.launch_graph(100 * US, nodes=40)
        if index % 10 == 5:
            with program.range("log"):
                program.launch(10 * US, "mean")
                program.launch(10 * US, "norm")
        program.wait()
    steps = analysis(program.save())["steps"]
    assert (steps["name"], steps["count"]) == ("step", STEPS)


def forward(program, ranged=nullcontext):
    launch(program, "copy_batch", "copy_batch", "embedding", ns=10 * US)
    for layer in range(4):
        with ranged(f"layer {layer}"):
            launch(program, "sgemm", "softmax", "sgemm", ns=100 * US)
    launch(program, "loss", ns=10 * US)


def train(program):
    forward(program)
    launch(program, *["sgemm", "softmax_backward"] * 8, "multi_tensor_apply_adam", ns=100 * US)


def found_loop(program):
    """The loop's name, and how many steps each sort has. Stretches must find the same."""
    program.wait()
    report = program.save()
    whole, cut = (analysis(report, *limit)["steps"] for limit in ([], limit_for(report, 2)))
    assert cut == whole
    assert whole["warm_up_count"] == 0
    return whole["name"], {sort["name"]: sort["count"] for sort in whole["sorts"]}


@pytest.mark.parametrize(("marks", "name"), [("step", "step"), (None, "node")])
def test_a_range_that_another_thread_leaves_open_is_no_step(marks, name):
    """A hook opens it in each backward pass and closes it in the next. A graph runs no hooks."""
    program = Program("python train.py")
    program.add("threads", id=2, process_id=1, tid=101)
    label = program.intern("range_labels", domain="", name="in conv1", style="PushPop")
    for is_captured in (False, False, False, True, False):
        start_ns = program.now
        launch(program, "scale", "shift", ns=10 * US)
        for _ in range(STEPS if is_captured else 0):
            with program.range(marks) if marks else nullcontext():
                program.launch_graph(100 * US, nodes=1)
                program.wait()
        times = {"start_ns": start_ns, "duration_ns": program.now - start_ns}
        number = len(program.tables["ranges"]) + 1
        program.add("ranges", id=number, thread_id=2, label_id=label, depth=0, **times)
    program.wait()
    steps = analysis(program.save())["steps"]
    assert (steps["name"], steps["count"]) == (name, STEPS)


@pytest.mark.parametrize(
    ("outer", "inner", "name"),
    [("epoch", "step", "step"), ("fold", "step", "step"), ("epoch", None, "copy_batch")],
)
def test_epochs_with_an_evaluation_are_no_steps(outer, inner, name):
    program = Program("python train.py")
    for epoch in range(4):
        with program.range(f"{outer} {epoch}"):
            for _ in range(4):
                with program.range("evaluate") if inner else nullcontext():
                    forward(program)
            launch(program, "accuracy", ns=US)
            for _ in range(8):
                with program.range(inner) if inner else nullcontext():
                    train(program)
    program.wait()
    steps = analysis(program.save())["steps"]
    assert (steps["name"], steps["sorts"][0]["name"]) == (name, "training")
    assert steps["sorts"][0]["count"] == 32


def test_an_epoch_of_one_batch_is_a_step():
    program = Program("python train.py")
    for epoch in range(STEPS):
        with program.range(f"epoch {epoch}"):
            train(program)
    assert found_loop(program) == ("epoch N", {"step": STEPS})


def test_epochs_of_one_batch_are_steps_though_some_of_them_log():
    program = Program()
    for epoch in range(1, 81):
        with program.range(f"epoch {epoch}"):
            launch(program, "propagate", "descend", ns=100 * US)
            launch(program, *["residual"] * (epoch % 10 == 5), ns=US)
    assert found_loop(program) == ("epoch N", {"step": 80})


def test_blocks_of_data_are_steps_though_each_repeats_a_kernel():
    program = Program()
    for block in range(STEPS):
        with program.range(f"block {block}"):
            launch(program, *["smooth"] * 8, ns=100 * US)
    assert found_loop(program) == ("block N", {"step": STEPS})


def test_a_part_that_is_named_like_a_step_gives_way_to_its_whole():
    program = Program("python train.py")
    for _ in range(STEPS):
        with program.range("train"):
            launch(program, "forward", "backward")
            with program.range("optimizer.step"):
                launch(program, *["update"] * 4)
    assert found_loop(program) == ("train", {"step": STEPS})


def test_layers_are_no_steps_though_only_they_have_ranges():
    program = Program("python infer.py")
    for _ in range(STEPS):
        forward(program, program.range)
    assert found_loop(program) == ("copy_batch", {"step": STEPS})


def test_a_formula_with_no_kernel_that_runs_once_is_one_step():
    program = Program("python formula.py")
    rounds = ["scale", "sin", "multiply", "add", "multiply", "divide"] * 3
    for _ in range(STEPS):
        for name in ["scale", "scale", "sin", *rounds, "add", "divide"]:
            program.launch(100 * US, name)
    program.wait()
    report = program.save()
    steps = analysis(report)["steps"]
    assert (steps["name"], steps["count"]) == ("scale", STEPS)
    assert steps["median_ns"] == pytest.approx(23 * 100 * US, rel=0.05)
    assert analysis(report, *limit_for(report, 3))["steps"]["median_ns"] == steps["median_ns"]


def test_logging_every_so_often_makes_no_longer_step():
    program = Program("python train.py")
    for index in range(1, 81):
        train(program)
        launch(program, *["gradient_norm"] * (index % 10 == 5), ns=US)
    assert found_loop(program) == ("copy_batch", {"step": 80})


def test_accumulation_with_no_ranges_has_a_step_for_each_update():
    program = Program("python train.py")
    for index in range(1, 49):
        forward(program)
        launch(program, "softmax_backward", *["multi_tensor_apply_adam"] * (index % 4 == 0))
    assert found_loop(program) == ("copy_batch", {"step": 12})


@pytest.mark.parametrize("request_range", ["request", None])
def test_a_decode_loop_whose_length_varies(request_range):
    program = Program("python serve.py")
    for tokens in (3, 70, 5, 2, 14, 6):
        with program.range(request_range) if request_range else nullcontext():
            launch(program, "embedding", *["sgemm", "flash_fwd"] * 2, "argmax", ns=2 * MS)
            for _ in range(tokens):
                launch(program, "embedding", *["gemv", "paged_attention"] * 2, "argmax")
    assert found_loop(program) == ("embedding", {"decode": 100, "prefill": 6})


def test_a_first_step_that_sets_things_up_on_the_way():
    program = Program("python train.py")
    for index in range(STEPS):
        launch(program, "sgemm", "sgemm", *["connect"] * (5 if index == 0 else 0), "reduce", "read")
    program.wait()
    steps = analysis(program.save())["steps"]
    assert steps["sorts"][0]["count"] == STEPS - 1
    assert (steps["name"], steps["count"]) == ("sgemm", STEPS)


def test_a_step_that_the_recording_cuts_short_is_left_out():
    program = Program("python train.py")
    for _ in range(STEPS):
        train(program)
    forward(program)
    assert found_loop(program) == ("copy_batch", {"step": STEPS})


@pytest.mark.parametrize(("check_ns", "is_steady"), [(9 * MS, False), (20 * MS, True)])
def test_a_little_work_after_a_short_loop_is_shutdown(check_ns, is_steady):
    program = Program("python train.py")
    for _ in range(12):
        step(program)
    program.wait()
    compile_kernel(program)
    program.launch(check_ns, "check")
    program.wait()
    kernels = analysis(program.save())["kernels"]
    assert ("check" in [kernel["short_name"] for kernel in kernels]) == is_steady
