"""Runs the `warpglass` program, and turns what it prints into Python's types."""

from __future__ import annotations

import inspect
import os
import shutil
import subprocess
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas

StrPath = str | os.PathLike[str]
PACKAGES = Path(__file__).resolve().parent.parent


class WarpglassError(Exception):
    """The program failed. The message is its own."""


def candidates() -> Iterator[StrPath]:
    if named := os.environ.get("WARPGLASS"):
        yield named
        return
    # The wheel puts it beside the environment's other commands, which may not be on PATH.
    prefix = PACKAGES.parents[2] if PACKAGES.name.endswith("-packages") else PACKAGES
    yield prefix / "bin" / "warpglass"
    yield "warpglass"


def find_program() -> str:
    program = next(filter(None, map(shutil.which, map(str, candidates()))), None)
    if program is None:
        raise WarpglassError(
            "cannot find the warpglass program. Put its folder on PATH, or set WARPGLASS to it."
        )
    return program


def _level_of_caller() -> int:
    """The `stacklevel` at which a warning names the user's line."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "warpglass":
        level, frame = level + 1, frame.f_back
    return level


def run(*arguments: str, warns: bool = True) -> str:
    command = [find_program(), *arguments]
    result = subprocess.run(
        command, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    if result.returncode != 0:
        message = result.stderr.strip().removeprefix("warpglass: ")
        raise WarpglassError(message or f"warpglass ended with status {result.returncode}.")
    for notice in result.stderr.split("warpglass: "):
        if warns and notice.strip() and not notice.startswith("wrote "):
            warnings.warn(notice.strip(), stacklevel=_level_of_caller())
    return result.stdout


def absolute(paths: StrPath | Sequence[StrPath]) -> list[str]:
    """These hold in any working folder, and none can be taken for an option."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.path.join(os.getcwd(), path) for path in listed]


def data_frame(rows: list[dict[str, Any]], columns: Iterable[str]) -> pandas.DataFrame:
    """Integers stay exact beside nulls, which as floats they would not."""
    import pandas

    return pandas.DataFrame(
        {
            name: pandas.array([row[name] for row in rows], dtype=None if rows else object)
            for name in columns
        }
    )
