"""Writes the wheel, the relocatable archive, and the bundle that tests it on a GPU, to dist/."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from portability import NOT_DISTRIBUTABLE, find_faults
from wheel_file import write_wheel

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
TOOLCHAIN = ROOT / ".deps" / "env"
LARGEST_ARCHIVE_BYTES = 32_000_000
# No test on a GPU reads these.
NOT_IN_BUNDLE = (
    *("tests/data/", "tests/unit/", "tests/package/"),
    *("tests/ui/notebook/", "examples/notebook/"),
)
BUNDLE_WARNING = f"""\
This bundle is for your own test machines. Do not publish it: NVIDIA's licence does not allow
handing on {", ".join(NOT_DISTRIBUTABLE)}.
"""


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def stage_product(top: Path) -> None:
    run("cmake", "--install", BUILD, "--prefix", top)
    for name in ("README.md", "CHANGELOG.md", "LICENSE", "NOTICES", "docs", "licences"):
        (top / name).symlink_to(f"share/doc/warpglass/{name}")
    if faults := find_faults(top):
        sys.exit("\n".join(faults))


def stage_test_bundle(top: Path) -> None:
    """Unpacked over the archive, this gives the layout that the tests and benchmarks expect."""
    tracked = run("git", "-C", ROOT, "ls-files", "tests", "bench", "examples", "pyproject.toml")
    for name in tracked.splitlines():
        if not name.startswith(NOT_IN_BUNDLE):
            copy(ROOT / name, top / name)
    for folder in ("examples", "bench/bin", "tests/gpu"):
        for source in (BUILD / folder).iterdir():
            if source.is_file() and os.access(source, os.X_OK):
                copy(source, top / "build" / folder / source.name)
    for name in NOT_DISTRIBUTABLE:
        folder = "targets/x86_64-linux/lib" if name.endswith(".so") else "bin"
        copy(TOOLCHAIN / folder / name, top / "lib" / "warpglass" / name)
    (top / "DO-NOT-PUBLISH").write_text(BUNDLE_WARNING)
    for folder in ("bin", "lib"):
        (top / "build" / folder).symlink_to(f"../{folder}")


def announce(file: Path) -> None:
    print(f"{os.path.relpath(file)}  {file.stat().st_size / 1e6:.1f} MB")


def compress(top: Path, archive: Path) -> int:
    tar: list[str | Path] = ["tar", "--owner=0", "--group=0", "--sort=name"]
    run(*tar, "-I", "xz -T0 --x86 --lzma2=preset=6", "-C", top.parent, "-cf", archive, top.name)
    shutil.rmtree(top)
    announce(archive)
    return archive.stat().st_size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wheel-into", type=Path, help="write only the wheel, into this folder")
    wheel_folder = parser.parse_args().wheel_into
    name = run(BUILD / "bin" / "warpglass", "--version").strip().replace(" ", "-")
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch) / name
        stage_product(top)
        folder = wheel_folder or ROOT / "dist"
        folder.mkdir(parents=True, exist_ok=True)
        announce(write_wheel(folder, top))
        if wheel_folder:
            return
        if compress(top, ROOT / "dist" / f"{name}-linux-x86_64.tar.xz") > LARGEST_ARCHIVE_BYTES:
            sys.exit(f"The archive is larger than {LARGEST_ARCHIVE_BYTES / 1e6:.0f} MB.")
        stage_test_bundle(top)
        compress(top, ROOT / "dist" / "test-bundle.tar.xz")


if __name__ == "__main__":
    main()
