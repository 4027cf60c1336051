"""Real processes under real launchers, which talk over loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT, WARPGLASS, tuples, warpglass

NO_SAMPLING = ["-s", "none", "--cpuctxsw", "none"]

# Rank 1 sleeps before every all-reduce. The numbers are MPICH's handles.
LATE_RANK = """
import ctypes, os, time
ctypes.CDLL("libmpich.so.12", ctypes.RTLD_GLOBAL)
mpi = ctypes.CDLL(None)
world, double, add = 0x44000000, 0x4C00080B, 0x58000003
values, sums = (ctypes.c_double * 1024)(), (ctypes.c_double * 1024)()
mpi.MPI_Init(None, None)
for _ in range(10):
    time.sleep(0.1 if os.environ["PMI_RANK"] == "1" else 0.001)
    mpi.MPI_Allreduce(values, sums, 1024, double, add, world)
mpi.MPI_Finalize()
"""


def verdict(path):
    """The straggler's rank and what holds it up, and the largest collective."""
    result = json.loads(warpglass("ranks", "--format", "json", path).stdout)
    facts = {fact["name"]: fact["value"] for fact in result["findings"][0]["evidence"]}
    return facts["rank"], facts["cause_subject"], result["collectives"][0]


@pytest.mark.skipif(not shutil.which("mpirun.mpich"), reason="MPICH is not installed")
@pytest.mark.parametrize("recorders", ["one for each rank", "one for the job"])
@pytest.mark.usefixtures("plain_threads")
def test_mpirun(recorders):
    system = {**os.environ, "PATH": os.defpath, "UCX_TLS": "self,posix"}
    launch = ["mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-n", "2"]
    record = [WARPGLASS, "profile", "-t", "mpi,osrt", *NO_SAMPLING, "-o"]
    Path("job").mkdir()
    command = (
        [*launch, *record, "job/%q{PMI_RANK}"]
        if recorders == "one for each rank"
        else [*record, "job/all", *launch]
    )
    subprocess.run([*command, sys.executable, "-c", LATE_RANK], env=system, check=True, timeout=120)
    rank, cause, all_reduce = verdict("job")
    assert (rank, cause) == (1, "clock_nanosleep")
    assert (all_reduce["Operation"], all_reduce["Size (byte)"], all_reduce["Count"]) == (
        "AllReduce",
        8192,
        10,
    )


@pytest.mark.usefixtures("plain_threads")
def test_torchrun(port):
    Path("traces").mkdir()
    warpglass(
        "profile",
        "-t",
        "nvtx",
        *NO_SAMPLING,
        "-o",
        "job",
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
        "--local-addr=127.0.0.1",
        ROOT / "examples" / "torchrun_straggler.py",
        "--traces",
        "traces",
        env={"PYTHONPATH": str(ROOT / "python"), "GLOO_SOCKET_IFNAME": "lo"},
    )
    assert verdict("job")[:2] == (1, "load")
    rank, cause, all_reduce = verdict("traces")
    assert (rank, cause, all_reduce["Size (byte)"]) == (1, "load", 256 * 256 * 4)


def test_the_variables_that_srun_sets():
    Path("job").mkdir()
    for rank in "01":
        warpglass(
            "profile",
            "-t",
            "nvtx",
            *NO_SAMPLING,
            "-o",
            "job/%q{SLURM_PROCID}",
            "true",
            env={"SLURM_PROCID": rank},
        )
    host = socket.gethostname()
    assert tuples("job", "SELECT rank, host FROM processes ORDER BY 1") == [(0, host), (1, host)]
