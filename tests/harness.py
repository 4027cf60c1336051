"""Runs the built program as a user would."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
DATA = ROOT / "tests" / "data"
WARPGLASS = Path(os.environ.get("WARPGLASS", BUILD / "bin" / "warpglass"))


def warpglass(*arguments, status=0, env=None, **options):
    """Returns the finished process. `status=None` accepts any exit status."""
    options.setdefault("timeout", 300)
    result = subprocess.run(
        [WARPGLASS, *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert status in (None, result.returncode), f"{result.returncode}: {result.stderr}"
    return result


def rows(report, sql):
    """The result of a query, as a list of dictionaries."""
    return json.loads(warpglass("query", "--format", "json", report, sql).stdout)


def tuples(report, sql):
    return [tuple(row.values()) for row in rows(report, sql)]


def scalar(report, sql):
    return tuples(report, sql)[0][0]
