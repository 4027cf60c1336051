"""What `diagnose` measures once tracing is off, set beside the timeline."""

import pytest
from analysis.programs import US, Program, analysis

STEPS = 30
STEP_LAUNCHES = 10


def launching_loop(kernel_ns):
    """The host takes 20 us to issue each launch."""
    program = Program()
    for _ in range(STEPS):
        with program.range("step"):
            for kernel in range(STEP_LAUNCHES):
                program.compute(20 * US - program.CALL_NS)
                program.launch(kernel_ns, f"layer_{kernel}")
    program.wait()
    return program


@pytest.mark.parametrize(
    ("kernel_ns", "untraced_ns"),
    [(2 * US, 120 * US), (2 * US, 170 * US), (99 * US, 900 * US)],
    ids=["host, far below 200 us", "host, a little below 200 us", "GPU, below 1 ms"],
)
def test_a_step_takes_as_long_as_it_did_untraced(kernel_ns, untraced_ns):
    program = launching_loop(kernel_ns)
    assert analysis(program.save("traced"))["step_ns"] is None
    program.add(
        "untraced_steps",
        process_id=1,
        start_ns=0,
        end_ns=program.now,
        steps=100,
        step_launches=STEP_LAUNCHES,
        block_launches=2 * STEP_LAUNCHES,
        step_ns=untraced_ns,
        traced_issue_ns=20 * US,
        issue_ns=15 * US,
    )
    found = analysis(program.save())
    # A little comes off for the hooks that CUPTI leaves in the driver.
    assert 0.94 * untraced_ns < found["step_ns"] < 1.01 * untraced_ns
    # The host's time is taken out of the replay itself. A kernel's own time never is.
    replayed_ns = max(found["step_ns"], STEP_LAUNCHES * kernel_ns)
    assert found["unprofiled_ns"] / STEPS == pytest.approx(replayed_ns, rel=0.02)


@pytest.mark.parametrize("api", ["runtime", "driver"])
def test_a_host_that_runs_ahead_and_is_held_by_diagnose(api):
    """The GPU catches up inside two launches, the second of which ends the timeline."""
    program = Program()
    for launch in range(1, 81):
        start = program.now
        held_ns = program.gpu_idle - start + 900 * US if launch in (40, 80) else 0
        # The end of a driver's call is recorded before the wait.
        call_ns = program.CALL_NS + (held_ns if api == "runtime" else 0)
        call = program.call("cudaLaunchKernel", "launch", call_ns)
        program.now = start + program.CALL_NS
        program.run_on_gpu("kernels", call, 400 * US, config_id=program.config("scale"))
        program.now += held_ns
        if held_ns:
            kind = "Profiler's search for steps"
            time = {"start_ns": start + program.CALL_NS, "duration_ns": held_ns}
            program.add("overheads", **time, thread_id=1, kind=kind)
    loop = {"process_id": 1, "start_ns": 0, "end_ns": start + 1, "steps": 40, "step_ns": 401 * US}
    issuing = {"traced_issue_ns": 5 * US, "issue_ns": 4 * US}
    program.add("untraced_steps", **loop, **issuing, step_launches=1, block_launches=10)
    found = analysis(program.save())
    assert found["step_ns"] == pytest.approx(401 * US, rel=0.01)
    assert found["critical_path"][0]["name"] == "scale"
    assert found["findings"] == []


def measure_last_launch(program, sm_percent, memory_percent):
    kernel = program.tables["kernels"][-1]["id"]
    program.add("measurements", kernel_id=kernel, replay_mode="kernel", passes=1)
    for unit, percent in (("sm__", sm_percent), ("gpu__compute_memory_", memory_percent)):
        metric = f"{unit}throughput.avg.pct_of_peak_sustained_elapsed"
        program.add("kernel_metrics", kernel_id=kernel, metric=metric, value=percent, unit="%")


@pytest.mark.parametrize(("small_launches", "bound"), [(3, "compute"), (30, "memory")])
def test_a_kernel_in_two_shapes_is_judged_by_the_one_with_more_time(small_launches, bound):
    program = Program()
    for step in range(STEPS):
        with program.range("step"):
            program.launch(1000 * US, "matmul")
            if step == 0:
                measure_last_launch(program, sm_percent=90, memory_percent=20)
            for _ in range(small_launches):
                program.launch(100 * US, "matmul")
            if step == 0:
                measure_last_launch(program, sm_percent=20, memory_percent=90)
            program.wait()
    (kernel,) = analysis(program.save())["kernels"]
    assert kernel["bound"] == bound


@pytest.mark.parametrize(("ns", "percent", "bound"), [(300, 267, "latency"), (3000, 85, "memory")])
def test_a_kernel_that_ends_as_it_starts_is_not_memory_bound(ns, percent, bound):
    program = Program()
    program.launch(ns)
    measure_last_launch(program, 25, percent)
    assert analysis(program.save())["kernels"][0]["bound"] == bound
