"""The last step of `cmake --install`: frees the binaries from the toolchain, and adds notices."""

import argparse
import re
import shutil
import subprocess
from pathlib import Path

from notices import write_notices

PRIVATE = Path("lib/warpglass")


def loaded_libraries(binary: Path, environment: Path) -> dict[str, Path]:
    """The shared libraries that `binary` loads from `environment`, by the name it asks for."""
    found = re.findall(r"(\S+) => (.+) \(0x", subprocess.check_output(["ldd", binary], text=True))
    return {name: Path(path) for name, path in found if environment in Path(path).resolve().parents}


def copy(source: Path, target: Path) -> None:
    # A running Warpglass keeps the old file.
    target.unlink(missing_ok=True)
    shutil.copy(source, target)


def relocate(binary: Path, library_path: str) -> None:
    subprocess.check_call(["x86_64-conda-linux-gnu-strip", "--strip-unneeded", binary])
    subprocess.check_call(["patchelf", "--force-rpath", "--set-rpath", library_path, binary])


def bundle(build: Path, environment: Path, prefix: Path) -> list[Path]:
    """Copies in what the program loads, and returns the originals."""
    libraries = loaded_libraries(build / "bin" / "warpglass", environment)
    for name, source in libraries.items():
        copy(source, prefix / PRIVATE / name)
        relocate(prefix / PRIVATE / name, "$ORIGIN")
    # NVIDIA's licence lets this one file ship, unchanged.
    cupti = build / PRIVATE / "libcupti.so.13"
    copy(cupti, prefix / PRIVATE / cupti.name)
    return [*libraries.values(), cupti]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--environment", type=Path, required=True, help="conda's, with libraries")
    parser.add_argument("--bundle", action="store_true", help="copy those libraries in")
    arguments = parser.parse_args()
    prefix, environment = arguments.prefix, arguments.environment.resolve()

    shipped = bundle(arguments.build, environment, prefix) if arguments.bundle else []
    relocate(prefix / "bin" / "warpglass", f"$ORIGIN/../{PRIVATE if shipped else 'lib'}")
    # What is loaded into the user's program must not bring our libraries with it.
    for library in (prefix / PRIVATE).glob("libwarpglass*.so"):
        subprocess.check_call(["patchelf", "--remove-rpath", library])
    write_notices(environment, shipped, prefix / "share" / "doc" / "warpglass")


if __name__ == "__main__":
    main()
