"""PyTorch traces of a simulated job, in which every time is known."""

from pathlib import Path

from foreign_files import kernel, span, write_trace

BASE_NS = 1_700_000_000_000_000_000
LOAD_US, COMPUTE_US, TRANSFER_US, EXTRA_US = 100, 1000, 200, 500
MESSAGE_BYTES = 4_000_000


def rank_events(rank, ranks, steps, slow_rank, fault):
    """Each step loads a batch on the host, computes, and ends in an all-reduce."""
    is_slow = rank == slow_rank
    step_us = LOAD_US + COMPUTE_US + TRANSFER_US + (0 if slow_rank is None else EXTRA_US)
    load_us = LOAD_US + (EXTRA_US if is_slow and fault == "load" else 0)
    compute_us = COMPUTE_US + (EXTRA_US if is_slow and fault == "kernel" else 0)
    collective = {
        "Collective_name": "allreduce",
        "In_msg_nelems": MESSAGE_BYTES // 4,
        "dtype": "Float",
        "Group_size": ranks,
    }
    for step in range(steps):
        start = step * step_us
        loaded, computed = start + load_us, start + load_us + compute_us
        yield span("user_annotation", f"ProfilerStep#{step}", start, step_us)
        yield span("user_annotation", "load", start, load_us - 2)
        yield span("cuda_runtime", "cudaLaunchKernel", loaded - 1, 1, correlation=2 * step + 1)
        yield span("cuda_runtime", "cudaLaunchKernel", loaded, 1, correlation=2 * step + 2)
        yield kernel("gemm", loaded, compute_us, 2 * step + 1)
        yield kernel(
            "ncclDevKernel_Generic",
            computed,
            start + step_us - computed,
            2 * step + 2,
            20,
            **collective,
        )


def write_job(folder, ranks=4, steps=10, slow_rank=None, fault="load", skew_ns=0, skipped=0):
    """Two ranks to a host. Each host's clock is `skew_ns` ahead of the one before."""
    Path(folder).mkdir()
    for rank in range(ranks):
        events = list(rank_events(rank, ranks, steps, slow_rank, fault))
        write_trace(
            f"{folder}/rank{rank}.json",
            events[6 * skipped if rank == 1 else 0 :],
            host_name=f"node{rank // 2}",
            baseTimeNanoseconds=BASE_NS + rank // 2 * skew_ns,
            distributedInfo={"rank": rank, "world_size": ranks},
        )
    return folder
