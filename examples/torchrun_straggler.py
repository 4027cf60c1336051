"""A data-parallel loop whose last rank loads its batches slowly. It needs no GPU.

PYTHONPATH=python warpglass profile torchrun --nproc-per-node 2 examples/torchrun_straggler.py
warpglass ranks
"""

import argparse
import contextlib
import time

import torch
import torch.distributed as dist
import warpglass


def train(backend: str, device: str, steps: int) -> None:
    is_slow = dist.get_rank() == dist.get_world_size() - 1
    weights = torch.ones(256, 256, device=device)
    # NCCL's calls are traced. Gloo's are known by a range with the name that PyTorch gives them.
    traced = warpglass.range("gloo:all_reduce") if backend == "gloo" else contextlib.nullcontext()
    for _ in range(steps):
        with warpglass.range("load"), torch.profiler.record_function("load"):
            time.sleep(0.1 if is_slow else 0.005)
        with warpglass.range("compute"):
            gradient = weights @ weights
        with traced:
            dist.all_reduce(gradient)
        gradient[0, 0].item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="gloo", choices=["gloo", "nccl"])
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument(
        "--traces", help="also write PyTorch's own trace of each rank to this folder"
    )
    arguments = parser.parse_args()
    dist.init_process_group(arguments.backend)
    device = (
        f"cuda:{dist.get_rank() % torch.cuda.device_count()}"
        if torch.cuda.is_available()
        else "cpu"
    )
    if arguments.traces:
        with torch.profiler.profile(record_shapes=True) as profiler:
            train(arguments.backend, device, arguments.steps)
        profiler.export_chrome_trace(f"{arguments.traces}/rank{dist.get_rank()}.json")
    else:
        train(arguments.backend, device, arguments.steps)
    # PyTorch 2.6 deadlocks here while a Gloo thread still needs the GIL to free its last work.
    time.sleep(1)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
