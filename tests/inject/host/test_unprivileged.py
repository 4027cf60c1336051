"""Sampling as an ordinary user, and where perf_event_open is refused."""

import ctypes
import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, WARPGLASS, notices, rows
from inject.host.profiling import THREADS, cpu_ms, profile, state_ms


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
