"""Warpglass, called as a script for one of NVIDIA's tools would call that tool."""

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

import duckdb
from harness import STAND_IN, WARPGLASS


class Tool:
    """Flags are written here as `--flag=value`. With `spaced`, they go out as `--flag value`."""

    def __init__(self, program, spaced):
        self.program = program
        self.spaced = spaced

    def command(self, flags, program):
        words = []
        for word in shlex.split(flags):
            words += word.split("=", 1) if self.spaced and word.startswith("-") else [word]
        return [self.program, *words, *map(str, program)]

    @staticmethod
    def environment(env):
        return {**os.environ, **STAND_IN, **(env or {})}

    def __call__(self, flags, *program, status=0, env=None):
        result = subprocess.run(
            self.command(flags, program),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=self.environment(env),
            timeout=300,
        )
        assert result.returncode == status, result.stderr
        return result

    @contextlib.contextmanager
    def started(self, flags, *program, env=None):
        process = subprocess.Popen(
            self.command(flags, program),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=self.environment(env),
            start_new_session=True,
        )
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def link_named(name, folder):
    (folder / name).symlink_to(WARPGLASS)
    return folder / name


def tuples(report, sql):
    """Quicker than `warpglass query`, for tests that record a hundred reports."""
    with duckdb.connect(report, read_only=True) as database:
        return database.sql(sql).fetchall()


def scalar(report, sql):
    return tuples(report, sql)[0][0]


def reports():
    return sorted(path.name for path in Path().glob("*.warpglass"))


def without_effect(result):
    """The flags and values that got a notice, once for each notice."""
    lines = [line for line in result.stderr.splitlines() if " has no effect" in line]
    return sorted(line.removeprefix("warpglass: ").split(" has no effect")[0] for line in lines)
