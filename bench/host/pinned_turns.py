"""bench/tracing/torch_turns.py, with every copy on the same cores once it is warm.

Cores differ in speed by more than the costs that are compared here.
"""

import os
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO, cast


def pinned(lines: TextIO) -> Iterator[str]:
    cores = sorted(os.sched_getaffinity(0))[-2:]
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), cores)
    yield from lines


if __name__ == "__main__":
    turns = runpy.run_path(str(Path(__file__).parent.parent / "tracing" / "torch_turns.py"))
    # Only iteration is asked of it.
    sys.stdin = cast(TextIO, pinned(sys.stdin))
    turns["main"](sys.argv[1] if len(sys.argv) > 1 else "")
