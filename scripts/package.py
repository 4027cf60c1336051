"""Writes the relocatable archive, and the bundle that tests it on a GPU machine, to dist/."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
TOOLCHAIN = (ROOT / ".deps" / "env").resolve()
PRIVATE = Path("lib/warpglass")
LARGEST_ARCHIVE_BYTES = 45_000_000
# Attachment A of the CUDA licence lists libcupti as distributable, and none of these.
NOT_DISTRIBUTABLE = (
    "targets/x86_64-linux/lib/libnvperf_host.so",
    "targets/x86_64-linux/lib/libnvperf_target.so",
    "targets/x86_64-linux/lib/libcheckpoint.so",
    "bin/nvdisasm",
)
# Conda packages that are compiled in, and so cannot be found from the libraries that we load.
COMPILED_IN = ("cli11", "nlohmann_json", "tomlplusplus", "cpp-httplib", "zstd", "cuda-nvtx-dev")


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def toolchain_libraries(binary: Path) -> dict[str, Path]:
    """The shared libraries that `binary` loads from the toolchain, by the name it asks for."""
    found = re.findall(r"(\S+) => (.+) \(0x", run("ldd", binary))
    return {name: Path(path) for name, path in found if TOOLCHAIN in Path(path).resolve().parents}


def install(source: Path, target: Path, library_path: str | None) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
    if library_path is not None:
        run("x86_64-conda-linux-gnu-strip", "--strip-unneeded", target)
        run("patchelf", "--force-rpath", "--set-rpath", library_path, target)


def copy_licences(shipped: list[Path], target: Path) -> None:
    """Copies the licence of each conda package that a shipped file comes from."""
    names = {str(path.resolve().relative_to(TOOLCHAIN)) for path in shipped}
    notices = ["Warpglass includes the following, each under the licence in its folder.\n"]
    for entry in sorted(TOOLCHAIN.glob("conda-meta/*.json")):
        package = json.loads(entry.read_text())
        if package["name"] in COMPILED_IN or names.intersection(package["files"]):
            notices.append(f"{package['name']} {package['version']}: {package['license']}")
            for folder in (
                Path(package["extracted_package_dir"]) / "info" / "licenses",
                TOOLCHAIN / "share" / "licenses" / package["name"],
            ):
                if folder.exists():
                    shutil.copytree(folder, target / package["name"], dirs_exist_ok=True)
    (target / "NOTICES").write_text("\n".join(notices) + "\n")


def stage_product(top: Path) -> None:
    program = BUILD / "bin" / "warpglass"
    install(program, top / "bin" / "warpglass", f"$ORIGIN/../{PRIVATE}")
    libraries = toolchain_libraries(program)
    for name, source in libraries.items():
        install(source, top / PRIVATE / name, "$ORIGIN")
    # What is loaded into the user's program must not bring our libraries with it.
    for source in (BUILD / PRIVATE).glob("libwarpglass*.so"):
        install(source, top / PRIVATE / source.name, None)
        run("patchelf", "--remove-rpath", top / PRIVATE / source.name)
    cupti = BUILD / PRIVATE / "libcupti.so.13"
    install(cupti, top / PRIVATE / cupti.name, None)
    copy_licences([*libraries.values(), cupti], top / "share" / "warpglass" / "licences")
    shutil.copytree(ROOT / "docs", top / "share" / "warpglass" / "docs")
    for name in ("README.md", "LICENSE"):
        shutil.copy(ROOT / name, top)


def stage_test_bundle(top: Path) -> None:
    """Unpacked over the archive, this gives the layout that the tests and benchmarks expect."""
    tracked = run("git", "-C", ROOT, "ls-files", "tests", "bench", "examples", "pyproject.toml")
    for name in tracked.splitlines():
        if not name.startswith(("tests/data/", "tests/unit/")):
            install(ROOT / name, top / name, None)
    for folder in ("examples", "bench/bin", "tests/gpu"):
        for source in (BUILD / folder).iterdir():
            if source.is_file() and os.access(source, os.X_OK):
                install(source, top / "build" / folder / source.name, None)
    for name in NOT_DISTRIBUTABLE:
        install(TOOLCHAIN / name, top / PRIVATE / Path(name).name, None)
    for folder in ("bin", "lib"):
        (top / "build" / folder).symlink_to(f"../{folder}")


def compress(top: Path, archive: Path) -> int:
    archive.parent.mkdir(exist_ok=True)
    tar: list[str | Path] = ["tar", "--owner=0", "--group=0", "--sort=name", "-I", "xz -T0 -6"]
    run(*tar, "-C", top.parent, "-cf", archive, top.name)
    shutil.rmtree(top)
    print(f"{archive.relative_to(ROOT)}  {archive.stat().st_size / 1e6:.1f} MB")
    return archive.stat().st_size


def main() -> None:
    name = run(BUILD / "bin" / "warpglass", "--version").strip().replace(" ", "-")
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch) / name
        stage_product(top)
        if compress(top, ROOT / "dist" / f"{name}-linux-x86_64.tar.xz") > LARGEST_ARCHIVE_BYTES:
            sys.exit(f"The archive is larger than {LARGEST_ARCHIVE_BYTES / 1e6:.0f} MB.")
        stage_test_bundle(top)
        compress(top, ROOT / "dist" / "test-bundle.tar.xz")


if __name__ == "__main__":
    main()
