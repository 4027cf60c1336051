"""Warpglass, called as a script for one of NVIDIA's tools would call that tool."""

import shlex
import subprocess
from pathlib import Path

import duckdb
from harness import STAND_IN, WARPGLASS, in_background, warpglass


class Tool:
    """Flags are written here as `--flag=value`. With `spaced`, they go out as `--flag value`."""

    def __init__(self, program, spaced):
        self.program = program
        self.spaced = spaced

    def words(self, flags):
        words = []
        for word in shlex.split(flags):
            words += word.split("=", 1) if self.spaced and word.startswith("-") else [word]
        return words

    def __call__(self, flags, *program, status=0, env=None):
        options = {"executable": self.program, "env": STAND_IN | (env or {}), "status": status}
        return warpglass(*self.words(flags), *program, stdin=subprocess.DEVNULL, **options)

    def started(self, flags, *program, env=None):
        options = {"executable": self.program, "env": STAND_IN | (env or {})}
        return in_background(*self.words(flags), *program, stderr=None, **options)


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
