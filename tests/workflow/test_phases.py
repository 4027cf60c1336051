"""`diagnose`'s one run, and measuring that lets go, on a stand-in GPU that has a queue."""

import json
import re
import sys
from pathlib import Path

import duckdb
import pytest
from harness import WARPGLASS, in_background, notices, scalar, tuples, warpglass
from record.live.programs import DRIVER, STAND_IN
from record.live.test_measuring import PRELUDE as MODULES
from stand_ins import NVML

REPORT = "r.warpglass"
ENV = STAND_IN | NVML
MS = 1e6
PRELUDE = f"""
import ctypes, os, select, sys, time
cuda = ctypes.CDLL("{DRIVER}")
cuda.cuInit(0)

def step(scale=1, kernels=(b"forward", b"backward"), waits=True):
    for name in kernels:
        cuda.launch_for(name, 4, 4000 * scale, 0)
    if waits:
        cuda.synchronize()

def steps(count, *arguments, **options):
    for _ in range(count):
        step(*arguments, **options)

def seconds(length, *arguments):
    end = time.monotonic() + length
    while time.monotonic() < end:
        step(*arguments)

def until_told():
    while not select.select([sys.stdin], [], [], 0)[0]:
        step()
"""
MEASURED = "SELECT name, launches FROM measurements JOIN kernels ON id = kernel_id ORDER BY id"
TRACED = "SELECT count(*) FROM kernels k JOIN timed_runs r ON r.id = k.run_id"

pytestmark = pytest.mark.usefixtures("plain_threads")


def program(script):
    return sys.executable, "-c", PRELUDE + script


def diagnose(script, *flags):
    result = warpglass("diagnose", "-o", "r", "--format", "json", *flags, *program(script), env=ENV)
    return json.loads(result.stdout)


def read_until(stream, words):
    lines = []
    while not lines or words not in lines[-1]:
        lines.append(stream.readline())
        assert lines[-1], "".join(lines)
    return "".join(lines)


def check_one_turn_was_taken():
    """The stand-in refuses counters at the first target, which ends the turns."""
    assert tuples(REPORT, MEASURED) in ([("forward", 1)], [("backward", 1)])
    said = notices(REPORT)
    assert said.count(re.search(r"no hardware counters, (because .*?)\. ", said)[1]) == 1


def test_findings_and_a_whole_report_come_while_the_program_runs_on():
    script = "open('ledger', 'a').write('ran\\n'); until_told(); sys.exit(7)"
    with in_background("diagnose", "-o", "r", *program(script), env=ENV) as job:
        early = read_until(job.stderr, "the program runs on")
        # Which findings there are depends on how soon the machine wakes the program.
        assert "with no profiler" in early and "Look closer" in early
        assert not Path(f"{REPORT}.journal").exists()
        traced = scalar(REPORT, TRACED)
        check_one_turn_was_taken()
        _, late = job.communicate("\n")
    assert (job.returncode, Path("ledger").read_text()) == (7, "ran\n")
    assert "Look closer" not in late
    assert scalar(REPORT, TRACED) == traced
    assert tuples(REPORT, "SELECT kind, exit_status FROM runs") == [
        ("timeline", 7),
        ("counters", 7),
    ]


def test_a_host_that_runs_ahead_is_timed_by_its_gpu():
    found = diagnose("steps(120, 3, waits=False); cuda.synchronize()")
    assert 10 <= found["steps"]["count"] < 100
    # The stand-in's kernels take 24 ms a step, and a busy machine can only add to that.
    assert scalar(REPORT, "SELECT step_ns FROM untraced_steps") >= 24 * MS
    assert found["step_ns"] >= 23 * MS


def test_a_program_that_ends_early_is_told_the_command_that_measures_it():
    found = diagnose("steps(4, 10)")
    assert (found["step_ns"], scalar(REPORT, TRACED)) == (None, 8)
    assert "2 kernels did not get all counters" in found["caveats"][-1]
    assert "--replay-mode kernel -k 'regex:^(" in found["measuring_command"]
    warpglass(
        "-c",
        found["measuring_command"].replace("warpglass", '"$0"', 1),
        WARPGLASS,
        executable="sh",
        env=ENV,
    )
    assert len(tuples("report1.warpglass", MEASURED)) == 2


@pytest.mark.parametrize(
    ("later", "words"),
    [("steps(70, 8)", "a step was slower"), ("steps(500, 1, [b'evaluate'] * 2)", "another phase")],
)
def test_a_later_change_of_the_loop_is_said_at_the_end(later, words):
    with in_background("diagnose", "-o", "r", *program(f"until_told(); {later}"), env=ENV) as job:
        read_until(job.stderr, "the program runs on")
        _, late = job.communicate("\n")
    assert words in " ".join(late.split()) and "--delay" in late
    assert words in notices(REPORT)


def test_cupti_sees_no_call_once_the_report_is_whole():
    """The program ends only then."""
    script = """
until_told()
seen = None
while seen != (seen := cuda.count_seen_calls()):
    steps(5)
print(cuda.count_missed_exits())
"""
    with in_background("diagnose", "-o", "r", *program(script), env=ENV) as job:
        read_until(job.stderr, "the program runs on")
        assert job.communicate("\n")[0] == "0\n"


def test_a_loop_of_start_up_gives_way_to_the_real_one():
    script = """
for _ in range(30):
    step(8, [b"initialize"])
until_told()
"""
    Path("r.2.warpglass").write_text("the user's")
    with in_background("diagnose", "-f", "true", "-o", "r", *program(script), env=ENV) as job:
        read_until(job.stderr, "the report is whole")
        job.communicate("\n")
    assert sorted(path.name for path in Path().glob("*.warpglass*")) == ["r.2.warpglass", REPORT]
    assert Path("r.2.warpglass").read_text() == "the user's"
    check_one_turn_was_taken()


def test_a_loop_that_lasted_is_kept_though_another_follows():
    found = diagnose("steps(17, 40, [b'train']); seconds(3, 1, [b'evaluate'])")
    assert [kernel["name"] for kernel in found["kernels"]] == ["train"]


def test_short_loops_that_take_turns_are_traced_together():
    script = """
while not select.select([sys.stdin], [], [], 0)[0]:
    steps(14, 2, [b"train"] * 2)
    steps(60, 1, [b"evaluate"])
"""
    with in_background("diagnose", "-o", "r", *program(script), env=ENV) as job:
        read_until(job.stderr, "the report is whole")
        job.communicate("\n")
    assert scalar(REPORT, "SELECT count(*) FROM measurements") > 0


def test_a_process_that_begins_after_the_timeline_is_named():
    first, later = program("until_told()"), program("seconds(3)")
    job_line = ["sh", "-c", '"$0" -c "$1"; "$0" -c "$2"', first[0], first[2], later[2]]
    with in_background("diagnose", "-o", "r", *job_line, env=ENV) as job:
        read_until(job.stderr, "the report is whole")
        job.communicate("\n")
    assert "all of it after the timeline had ended" in notices(REPORT)


@pytest.mark.parametrize("is_replaced", [False, True])
def test_the_early_report_may_be_moved(is_replaced):
    flags = ("-o", "r", "--format", "json")
    with in_background("diagnose", *flags, *program("until_told()"), env=ENV) as job:
        read_until(job.stderr, "the report is whole")
        Path(REPORT).rename("kept.warpglass")
        if is_replaced:
            Path(REPORT).write_text("another")
        output, _ = job.communicate("\n")
    assert job.returncode == 0
    assert len(json.loads(output)["kernels"]) == 2
    assert not is_replaced or Path(REPORT).read_text() == "another"


def test_the_users_window_is_kept_and_counters_follow_it():
    with in_background("diagnose", "-o", "r", "-d", 3, *program("until_told()"), env=ENV) as job:
        read_until(job.stderr, "the report is whole")
        job.communicate("\n")
    assert scalar(REPORT, "SELECT duration_ns FROM timed_runs") >= 3000 * MS


def test_each_process_of_a_job_is_timed_and_measured():
    ranks = ["sh", "-c", '"$@" & "$@"; wait', "sh", *program("steps(600)")]
    warpglass("diagnose", "-o", "r", *ranks, env=ENV)
    assert scalar(REPORT, "SELECT count(DISTINCT process_id) FROM untraced_steps") >= 1
    assert scalar(REPORT, "SELECT count(*) FROM runs") == 2


def test_a_second_run_goes_to_its_end_with_its_output_shown():
    script = "steps(40); print('done', flush=True)"
    result = warpglass("diagnose", "-o", "r", "--runs", 2, *program(script), env=ENV)
    assert result.stdout == "done\ndone\n"
    assert tuples(REPORT, MEASURED) == [("forward", 40), ("backward", 40)]


@pytest.mark.parametrize("command", ["diagnose", "profile", "kernels"])
def test_a_kernel_that_waits_for_the_host_is_let_go(command):
    script = """
for _ in range(150):
    cuda.launch_waiter(b"waiter")
    cuda.launch_for(b"between", 4, 8000, 0)
    cuda.release()
    cuda.synchronize()
print("done")
"""
    assert warpglass(command, "-o", "r", *program(script), env=ENV).stdout == "done\n"


def test_a_measurement_that_fails_leaves_its_reason():
    """The kernel's code is known, so its launch on the timeline takes the measurement's place."""
    script = f"""
{MODULES}
module = cubin(waiter=b"code")
cuda.load(module, len(module))
cuda.use(module)
while not select.select([sys.stdin], [], [], 0)[0]:
    cuda.launch_waiter_for(b"waiter", 40_000_000)
    cuda.release()
    cuda.synchronize()
"""
    reason = "The counters of waiter were not measured, because it did not end by itself in time"
    with in_background("diagnose", "-o", "r", *program(script), env=ENV) as job:
        early = read_until(job.stderr, "the report is whole")
        job.communicate("\n")
    assert reason in " ".join(early.split())
    assert reason in notices(REPORT)
    # As if the GPU had mostly been idle. Unreadable code gives no estimates that would be noted.
    with duckdb.connect(REPORT) as report:
        report.execute("UPDATE stored.kernels SET duration_ns = duration_ns // 3")
        report.execute("DELETE FROM stored.measurements; DELETE FROM stored.kernel_metrics")
    found = json.loads(warpglass("analyze", "--format", "json", REPORT).stdout)
    caveats = " ".join(found["caveats"])
    assert reason in caveats and "the GPU is busy only" in caveats
    assert "skipped" not in caveats


def test_a_programs_own_profiler_gets_cupti():
    script = """
steps(3)
CALLBACK = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4)
seen, handle = [], ctypes.c_void_p()
callback = CALLBACK(lambda *_: seen.append(1))
assert cuda.cuptiSubscribe_v2(ctypes.byref(handle), callback, None, None) == 0
cuda.cuptiEnableCallback(1, handle, 1, 307)
steps(5)
print(len(seen))
"""
    for command in ("diagnose", "profile", "kernels"):
        assert warpglass(command, "-o", command, *program(script), env=ENV).stdout == "20\n"
        assert "started a profiler of its own" in notices(f"{command}.warpglass")
