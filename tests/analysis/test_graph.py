"""The dependency graph at a recording's edges, and where it lacks a cause."""

import json
from pathlib import Path
from typing import Any

import pytest
from analysis.programs import MS, US, Program, analysis, loop, rules
from harness import DATA, TRACES, unpacked, warpglass

FILES = DATA / "analysis" / "traces"


def saving_ns(report: Path, question: str) -> int:
    return analysis(report, "--what-if", question)["what_if"][0]["saving_ns"]


def idle_ns(found: dict[str, Any]) -> dict[str, int]:
    return {each["cause"]: each["idle_ns"] for each in found["steady_devices"][0]["idle_causes"]}


def test_a_run_that_never_waits_ends_with_its_gpu_work() -> None:
    trace = FILES / "no_final_wait.json"
    assert saving_ns(trace, "kernel:gemm=2x") == pytest.approx(5 * MS, rel=0.001)
    assert {part["kind"] for part in analysis(trace)["critical_path"][:4]} == {"kernel"}


@pytest.mark.parametrize("teardown", [None, "cudaDeviceReset"])
def test_a_process_sees_its_gpu_work_out_as_it_exits(teardown: str | None) -> None:
    program = Program()
    for _ in range(20):
        program.launch(MS)
    if teardown:
        program.call(teardown, "set-up", 25 * MS)
    program.compute(100 * MS)
    assert saving_ns(program.save(), "kernel:scale=2x") == pytest.approx(10 * MS, rel=0.01)


def test_a_host_that_outlasts_its_last_kernel_gains_nothing_from_it() -> None:
    program = Program()
    for _ in range(3):
        with program.range("step"):
            program.launch(MS)
            program.compute(5 * MS)
    assert saving_ns(program.save(), "kernel:scale=2x") == 0


def test_work_that_resumes_after_a_collective_waited_for_it() -> None:
    trace = FILES / "wait_for_collective.json"
    assert saving_ns(trace, "kernel:ncclDevKernel_AllReduce=2x") == pytest.approx(8 * MS, rel=0.01)
    assert rules(analysis(trace)) == ["exposed-communication"]


def test_the_step_that_a_profiler_opens_as_it_stops_is_none() -> None:
    found = analysis(FILES / "empty_last_step.json")
    steps = found["steps"]
    assert (steps["count"], steps["warm_up_count"], steps["median_ns"]) == (1, 0, 10_100 * US)
    assert found["steady_devices"][0]["busy_ns"] == 10 * MS


def test_a_wait_for_work_before_the_trace_is_not_the_launchs() -> None:
    found = analysis(FILES / "blocked_before_first_kernel.json")
    assert idle_ns(found)["unknown"] == pytest.approx(50 * MS, rel=0.001)
    assert idle_ns(found)["launch"] < 20 * US
    assert "what was not recorded" in found["limit"]


def test_no_fix_removes_a_stall_that_nothing_explains() -> None:
    def body(program: Program, _: int) -> None:
        for index in range(8):
            program.gpu_idle += 2 * MS if index == 4 else 0
            program.launch(100 * US)
        program.wait()

    found = analysis(loop(body), "--what-if", "graph")
    assert idle_ns(found)["unknown"] == pytest.approx(30 * 2 * MS, rel=0.01)
    assert found["what_if"][0]["saving_ns"] < MS


def test_cpu_work_is_named_after_the_range_that_holds_it_and_saves_only_that() -> None:
    def body(program: Program, _: int) -> None:
        for name, ns in (("precondition", 6 * MS), ("average", 400 * US), ("log", 400 * US)):
            with program.range(name):
                for _ in range(1 if name == "precondition" else 4):
                    program.launch(10 * US)
                    program.compute(ns)
                program.launch(10 * US)

    savings = {each["subject"]: each["saving_ns"] for each in analysis(loop(body))["findings"]}
    assert savings == pytest.approx({"precondition": 180 * MS, "CPU work": 96 * MS}, rel=0.03)


def test_a_published_job_is_not_blamed_on_its_launches() -> None:
    trace = TRACES / "pytorch" / "two_ranks" / "rank-0.json.gz"
    if not trace.exists():
        pytest.skip("WARPGLASS_TRACES does not hold it")
    found = analysis(trace)
    assert idle_ns(found)["unknown"] > 64 * MS > idle_ns(found)["queue"]
    finding = next(each for each in found["findings"] if each["rule"] == "cpu-starved")
    assert finding["subject"] == "Optimizer.step#Shampoo.step"
    assert finding["saving_ns"] < 390 * MS


def test_a_range_is_the_work_that_it_launched_and_not_what_it_queued_behind() -> None:
    def body(program: Program, _: int) -> None:
        program.launch(7 * MS, "backward")
        with program.range("Optimizer.step#Adam.step"):
            program.launch(MS, "adam")

    found = analysis(
        loop(body, steps=40), "--range", "Optimizer.step*", "--what-if", "kernel:adam=2x"
    )
    assert found["wall_ns"] == pytest.approx(40 * MS, rel=0.01)
    assert [kernel["short_name"] for kernel in found["kernels"]] == ["adam"]
    assert found["steps"]["median_ns"] == pytest.approx(MS, rel=0.01)
    assert found["what_if"][0]["saving_ns"] == pytest.approx(20 * MS, rel=0.01)


def test_pages_that_migrate_under_a_kernel_are_a_finding() -> None:
    found = analysis(FILES / "unified_memory.sqlite")
    (finding,) = found["findings"]
    assert finding["rule"] == "page-migration" and "80%" in finding["detail"]
    # 8 ms of migrations become 42 MB at the pinned rate of an unknown GPU, 24 GB/s.
    assert finding["saving_ns"] == pytest.approx(6.25 * MS, rel=0.01)
    assert not any("launch call" in note for note in found["caveats"])


def test_dispatching_to_experts_is_communication() -> None:
    trace = FILES / "expert_exchange.json"
    found = analysis(trace)
    assert {each["name"] for each in found["kernel_classes"]} == {"communication", "products"}
    assert found["devices"][0]["overlap_ns"] == 2 * MS
    assert "AllToAll" in warpglass("ranks", trace).stdout


def test_a_stragglers_saving_is_on_the_scale_of_a_step_and_among_all_fixes() -> None:
    found = analysis(unpacked("formats/torchrun_nccl.warpglass.gz"))
    top = found["findings"][0]
    assert top["rule"] == "straggler"
    assert found["combined_saving_ns"] >= top["saving_ns"]
    # The rank that is not late loads for 5 ms, and the all-reduce takes 2.5.
    assert 7.5 * MS < top["time_after_ns"] < 12 * MS
    assert found["floor_ns"] <= top["time_after_ns"]


def test_a_range_that_nccl_leaves_open_is_no_place() -> None:
    job = unpacked("formats/torchrun_nccl.warpglass.gz")
    assert "ncclCommInit" not in warpglass("analyze", job).stdout


def test_a_call_that_is_open_at_exit_ends_with_its_process() -> None:
    program = Program()
    program.tables["processes"][0]["end_ns"] = 5 * MS
    program.call("accept4", "socket", None, domain="os")
    program.compute(50 * MS)
    warpglass("export", "-o", "app.json", program.save())
    events = json.loads(Path("app.json").read_text())["traceEvents"]
    assert [event["dur"] for event in events if event["name"] == "accept4"] == [5000]


def test_the_gate_does_not_judge_unrelated_programs() -> None:
    for name in ("train", "serve"):
        program = Program(f"python -u {name}.py")
        for _ in range(20):
            program.launch(10 * US, "fill")
            program.launch(MS if name == "train" else 2 * MS, name)
        program.save(name)
    result = warpglass("diff", "--fail-above", "5%", "train", "serve", status=1)
    assert "The programs differ" in result.stdout and "cannot judge" in result.stderr


def test_a_regression_fixes_nothing() -> None:
    def stepping(kernel_ns: int, name: str) -> Path:
        def body(program: Program, _: int) -> None:
            program.launch(kernel_ns)
            program.compute(MS)

        return loop(body, name=name)

    reports = stepping(500 * US, "before"), stepping(1420 * US, "after")
    compared = json.loads(warpglass("diff", "-f", "json", *reports).stdout)
    assert compared["verdict"]["outcome"] == "slower"
    assert [finding["state"] for finding in compared["findings"]] == ["hidden"]
