"""Runs the benchmarks: all of them, or one area with its own arguments."""

import importlib
import sys
from pathlib import Path

AREAS = sorted(
    path.name.removesuffix("_bench.py") for path in Path(__file__).parent.glob("*_bench.py")
)


def main(arguments: list[str]) -> int:
    if arguments and arguments[0] not in AREAS:
        print(f"usage: ./dev bench [AREA [ARGUMENT...]]\n\n{__doc__}\n")
        for area in AREAS:
            summary = importlib.import_module(f"{area}_bench").__doc__ or ""
            print(f"  {area:<10}{summary.splitlines()[0]}")
        return 0 if arguments[0] in ("-h", "--help") else 2
    for area in arguments[:1] or AREAS:
        print(f"== {area}", flush=True)
        importlib.import_module(f"{area}_bench").main(arguments[1:])
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
