"""Samples and thread states. Shares are of CPU time, which a busy machine does not change."""

import ctypes
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from harness import (
    BUILD,
    WARPGLASS,
    is_sanitized,
    notices,
    rows,
    scalar,
    tuples,
    wait_for,
    warpglass,
)
from host.profiling import (
    PROGRAMS,
    REPORT,
    THREADS,
    cpu_ms,
    line_of,
    need,
    need_perf,
    profile,
    stack_of,
)
from live.running import running
from recording.progress import so_far


@pytest.fixture(scope="module")
def computed(tmp_path_factory):
    report = tmp_path_factory.mktemp("computed") / "computed.warpglass"
    profile(THREADS, "compute", report=report)
    need_perf(report)
    return report


def state_ms(report, where="true"):
    sql = f"SELECT state, sum(duration_ns) / 1e6 FROM thread_states WHERE {where} GROUP BY state"
    return dict(tuples(report, sql))


def test_samples_share_out_cpu_time_without_frame_pointers(computed):
    assert cpu_ms("work::stage<3>", computed) == pytest.approx(300, rel=0.3)
    assert cpu_ms("work::stage<1>", computed) == pytest.approx(100, rel=0.3)
    assert cpu_ms("_start", computed) >= cpu_ms("work::stage%", computed)


def test_a_stack_has_inlined_functions_lines_and_source(computed):
    frames = tuples(
        computed,
        """SELECT function, line, text FROM stack_frames LEFT JOIN host_sources USING (file, line)
           WHERE stack_id = (SELECT mode(stack_id) FROM cpu_samples) ORDER BY depth LIMIT 4""",
    )
    assert [frame[0] for frame in frames] == ["add_up", "work::burn", "work::stage<3>", "main"]
    assert frames[1][1:] == (
        line_of("threads.cpp", "inlined call"),
        "    add_up();  // inlined call",
    )
    assert frames[2][1] == line_of("threads.cpp", "stage's call")


def test_source_that_has_moved_is_found_by_the_end_of_its_path():
    Path("moved/scripts").mkdir(parents=True)
    source = "total = sum(i * i for i in range(5_000_000))"
    Path("moved/scripts/work.py").write_bytes(b"\xef\xbb\xbf" + source.encode() + b"\r\n")
    run = f"exec(compile({source!r}, '/built/elsewhere/scripts/work.py', 'exec'))"
    where = {"WARPGLASS_SOURCE_PATH": "missing:moved"}
    warpglass("profile", "-o", REPORT, "--python-sampling", sys.executable, "-c", run, env=where)
    need_perf(REPORT)
    assert scalar(REPORT, "SELECT text FROM host_sources WHERE file LIKE '/built/%'") == source


def test_states_cover_a_threads_life_without_overlap(computed):
    states = state_ms(computed)
    assert states["running"] >= 395
    assert states["waiting"] >= 195
    gaps = """SELECT count(*) FROM (SELECT start_ns - lag(end_ns) OVER (ORDER BY start_ns) AS gap
              FROM thread_states) WHERE gap <> 0"""
    assert scalar(computed, gaps) == 0


def test_statistics_of_functions_and_threads(computed):
    def first_row(name):
        lines = warpglass("stats", "-q", "-r", name, "-f", "csv", computed).stdout.splitlines()
        return dict(zip(lines[0].split(","), lines[1].split(","), strict=True))

    top = first_row("cpu_function_sum")
    assert (top["Function"], top["Module"]) == ("add_up", "host_threads")
    assert float(top["Self (%)"]) > 80
    assert first_row("cpu_own_sum")["Function"] == "add_up"
    assert first_row("thread_sum")["Name"] == "host_threads"
    assert first_row("osrt_sum")["Name"] == "usleep"
    assert first_row("osrt_line_sum")["Caller"] == "main"


def test_flame_graphs_hold_all_of_the_time(computed):
    warpglass("export", "--type", "folded", "-o", "cpu.txt", computed)
    stacks = dict(line.rsplit(" ", 1) for line in Path("cpu.txt").read_text().splitlines())
    assert sum(map(int, stacks.values())) == scalar(
        computed, "SELECT sum(weight_ns)::BIGINT FROM cpu_samples"
    )
    assert max(stacks, key=lambda stack: int(stacks[stack])).endswith(
        "main;work::stage<3>;work::burn;add_up"
    )

    warpglass(
        "export",
        "--type",
        "folded",
        "--flame",
        "waiting",
        "--flame-lines",
        "-o",
        "waits.txt",
        computed,
    )
    assert ";main (threads.cpp:" in Path("waits.txt").read_text()
    warpglass("export", "--type", "flamegraph", "-o", "cpu.svg", computed)
    assert "work::stage<3>" in [node.text for node in ElementTree.parse("cpu.svg").iter()]
    assert (
        "--cudabacktrace" in warpglass("export", "--flame", "gpu", "-o", "gpu.svg", computed).stderr
    )
    assert (
        "no range"
        in warpglass("export", "--flame-range", "x", "-o", "x.svg", computed, status=1).stderr
    )


def test_unwinds_through_a_signal_handler():
    profile(THREADS, "handler")
    need_perf()
    assert cpu_ms("main") >= cpu_ms("on_signal") > 25


def test_a_thread_that_outlives_main_keeps_its_names():
    if is_sanitized("tsan"):
        pytest.skip("the sanitizer's own thread would keep the program alive")
    profile(THREADS, "leaderless")
    need_perf()
    assert cpu_ms("work::burn") > 140


def test_two_threads_on_one_core_are_preempted():
    profile(THREADS, "crowd")
    need_perf()
    assert state_ms(REPORT)["preempted"] > 200


def test_migrations_are_counted():
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        pytest.skip("needs two cores")
    profile(THREADS, "migrate", *cores)
    need_perf()
    lines = warpglass("stats", "-q", "-r", "thread_sum", "-f", "csv", REPORT).stdout.splitlines()
    assert int(lines[1].split(",")[lines[0].split(",").index("Migrations")]) >= 9


def test_children_are_sampled_even_without_the_collector():
    profile("sh", "-c", f"env -i {THREADS} handler & {THREADS} handler; wait")
    need_perf()
    sampled = """SELECT count(DISTINCT pid) FROM cpu_samples JOIN stack_frames USING (stack_id)
                 WHERE function = 'work::burn'"""
    assert scalar(REPORT, sampled) == 2


def test_a_late_window_has_states_and_named_samples():
    def has_both(report):
        asleep = state_ms(report, "thread_id IN (SELECT id FROM threads WHERE name = 'sleep')")
        return cpu_ms("work::burn", report) > 10 and asleep.get("waiting", 0) > 400

    work = f"sleep 1000 & while {THREADS} handler; do :; done & echo ready; read line"
    with running("profile", "-o", REPORT, "--delay", 0.4, "--wait", "primary", "sh", "-c", work):
        wait_for(lambda: rows(so_far(), "FROM thread_states"))
        need_perf(so_far())
        wait_for(lambda: has_both(so_far()))
        warpglass("stop")
    assert has_both(REPORT)
    assert scalar(REPORT, "SELECT max(end_ns) <= (SELECT duration_ns FROM runs) FROM thread_states")


@pytest.mark.parametrize("mode", ["fp", "none"])
def test_cheaper_backtraces_still_name_the_running_function(mode):
    profile("-b", mode, THREADS, "handler")
    need_perf()
    assert cpu_ms("work::burn") > 25


def test_none_records_nothing():
    profile("-t", "nvtx", "-s", "none", THREADS, "lock")
    counts = "SELECT count(*) FROM cpu_samples UNION SELECT count(*) FROM thread_states"
    assert tuples(REPORT, counts + " UNION SELECT count(*) FROM api_calls") == [(0,)]


def test_timers_sample_every_thread():
    profile("--sampler=timer", "--cpuctxsw=none", THREADS, "crowd")
    assert cpu_ms("work::burn") == pytest.approx(300, rel=0.3)
    assert cpu_ms("main") == pytest.approx(150, rel=0.3)


@pytest.mark.parametrize("fate", ["stripped", "deleted", "replaced", "separate debug file"])
def test_a_late_library_gives_names_or_else_module_and_offset(fate):
    shutil.copy(PROGRAMS / "libhost_plugin.so", "plugin.so")
    if fate == "separate debug file":
        subprocess.run(
            [need("objcopy"), "--only-keep-debug", "plugin.so", "plugin.debug"], check=True
        )
        subprocess.run(
            ["objcopy", "-S", "--add-gnu-debuglink=plugin.debug", "plugin.so"], check=True
        )
    if fate == "stripped":
        subprocess.run([need("strip"), "plugin.so"], check=True)
    other = PROGRAMS / "libhost_vendor.so"
    harm = {
        "deleted": "os.remove('plugin.so')",
        "replaced": f"os.remove('plugin.so'); shutil.copy('{other}', 'plugin.so')",
    }
    script = f"""
import ctypes, os, shutil
plugin = ctypes.CDLL("./plugin.so")
{harm.get(fate, "")}
plugin.plugin_work()
"""
    profile(sys.executable, "-c", script)
    _, inner, outer, *rest = stack_of("usleep")
    assert inner["module"] == outer["module"] == "plugin.so"
    assert "__libc_start_main" in [frame["function"] for frame in rest]
    if fate == "stripped":
        assert inner["function"].startswith("plugin.so+0x")
        assert outer["function"] == "plugin_work"
    elif fate == "separate debug file":
        assert (inner["function"], Path(inner["file"]).name) == ("hidden_work", "plugin.c")
    else:
        assert inner["function"] == "hidden_work" or inner["function"].startswith("plugin.so+0x")


def refuse_perf():
    """Installs a filter on this process such as a container's runtime does."""
    load_number, jump_if_equal, give, fail_with_eperm, allow = 0x20, 0x15, 6, 0x50001, 0x7FFF0000
    steps = [
        (load_number, 0, 0, 0),
        (jump_if_equal, 0, 1, 298),
        (give, 0, 0, fail_with_eperm),
        (give, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl = ctypes.CDLL(None).prctl
    no_new_privileges, set_seccomp = 38, 22
    assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert prctl(set_seccomp, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0


@pytest.fixture(scope="module")
def as_ordinary_user():
    """Profiles with a copy of the build that any user can run, and returns the report."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        shutil.copytree(BUILD / "lib", folder / "lib", symlinks=True)
        (folder / "bin").mkdir()
        for program in (WARPGLASS, THREADS):
            shutil.copy(program, folder / "bin")

        def run(*arguments, restrict=None):
            user = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
            command = ["bin/warpglass", "profile", "-f", "true", "-o", "user", *arguments]
            result = subprocess.run(
                command,
                cwd=folder,
                capture_output=True,
                text=True,
                preexec_fn=restrict,
                env={"PATH": "/usr/bin:/bin"},
                check=False,
                **user,
            )
            if "error while loading shared libraries" in result.stderr:
                pytest.skip("an ordinary user cannot read the toolchain's libraries")
            assert result.returncode == 0, result.stderr
            return folder / "user.warpglass"

        yield run


def test_an_ordinary_user_gets_states_whether_or_not_perf_is_allowed(as_ordinary_user):
    states = state_ms(as_ordinary_user("bin/host_threads", "compute"))
    assert states["running"] > 250
    assert states["waiting"] > 120


def test_without_perf_states_and_python_stacks_come_from_proc(as_ordinary_user):
    if not Path("/usr/bin/python3").exists():
        pytest.skip("the system has no Python")
    script = """
import time
def spin():
    while time.process_time() < 0.5:
        sum(range(1000))
spin()
time.sleep(0.3)
"""
    report = as_ordinary_user("/usr/bin/python3", "-c", script, restrict=refuse_perf)
    assert "perf_event_open is refused" in notices(report)
    assert "--sampler=timer" in notices(report)
    assert cpu_ms("spin", report) == pytest.approx(500, rel=0.5)
    assert state_ms(report)["waiting"] > 200
    assert rows(report, "SELECT DISTINCT name FROM threads") == [{"name": "python3"}]


def test_without_perf_timers_give_native_stacks(as_ordinary_user):
    report = as_ordinary_user(
        "--sampler=timer", "bin/host_threads", "compute", restrict=refuse_perf
    )
    assert cpu_ms("work::stage<3>", report) == pytest.approx(300, rel=0.3)
    assert "refused" in profile("--sampler=perf", "true", status=1, preexec_fn=refuse_perf).stderr


@pytest.mark.parametrize(
    "flag",
    [
        "--trace=cuda,opengll",
        "--sampling-frequency=0",
        "--osrt-threshold=-1",
        "--cudabacktrace=kernels",
        "--cudabacktrace=sync:1ms",
        "--python-backtrace=os",
    ],
)
def test_a_bad_value_is_a_usage_error(flag):
    assert " takes " in profile(flag, "true", status=2).stderr


@pytest.mark.parametrize(
    "flags",
    [
        "--cudabacktrace --python-backtrace --pytorch",
        "--cudabacktrace kernel:500,sync --python-backtrace cuda --pytorch autograd-nvtx",
    ],
)
def test_stack_flags_work_bare_and_with_values(flags):
    assert profile("-s", "none", *flags.split(), "echo", "ran").stdout == "ran\n"
