"""Checks that an installed tree may be handed on, and runs from any folder of an old Linux."""

import re
import subprocess
from pathlib import Path

NEWEST_GLIBC = (2, 28)
GLIBC_LIBRARIES = {
    *("ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6"),
    *("libpthread.so.0", "librt.so.1", "libutil.so.1"),
}
# Attachment A of the CUDA licence lists libcupti as distributable, and none of these.
NOT_DISTRIBUTABLE = ("libnvperf_host.so", "libnvperf_target.so", "libcheckpoint.so", "nvdisasm")


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def faults_of_binary(path: Path, shipped: set[str]) -> list[str]:
    facts = subprocess.check_output(
        ["x86_64-conda-linux-gnu-readelf", "--wide", "-d", "-V", path], text=True
    )
    # What is preloaded into the user's program may need nothing of ours but the collector.
    is_guest = path.name.startswith("libwarpglass")
    allowed = GLIBC_LIBRARIES | (set() if is_guest else shipped)
    needed = re.findall(r"\(NEEDED\).*\[(.+)\]", facts)
    faults = [f"needs {name}" for name in needed if name not in allowed]
    for version in sorted(set(re.findall(r"Name: GLIBC_(\S+)", facts.partition("needs sec")[2]))):
        if not version[0].isdigit() or tuple(map(int, version.split(".")[:2])) > NEWEST_GLIBC:
            faults.append(f"needs GLIBC_{version}")
    for folders in re.findall(r"\((?:RPATH|RUNPATH)\).*\[(.+)\]", facts):
        if is_guest or not all(folder.startswith("$ORIGIN") for folder in folders.split(":")):
            faults.append(f"looks for libraries in {folders}")
    return faults


def find_faults(top: Path) -> list[str]:
    files = sorted(path for path in top.rglob("*") if path.is_file())
    shipped = {path.name for path in files}
    faults = [f"{name} may not ship" for name in NOT_DISTRIBUTABLE if name in shipped]
    for path in filter(is_elf, files):
        faults += [f"{path.relative_to(top)} {fault}" for fault in faults_of_binary(path, shipped)]
    return faults
