"""Common PyTorch bottlenecks, each with its fix.

Each case warms up, runs in an NVTX range such as `item.slow` or `item.fixed`, and prints that
range's wall time.

usage: torch_patterns.py {CASE|all} [slow|fixed|both]
"""

import gc
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Trainer:
    def __init__(self, width: int, layers: int, batch: int, dtype: torch.dtype = torch.bfloat16):
        blocks = [part for _ in range(layers) for part in (nn.Linear(width, width), nn.ReLU())]
        self.model = nn.Sequential(*blocks).to("cuda", dtype)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=1e-3)
        self.batch = torch.randn(batch, width, device="cuda", dtype=dtype)
        for _ in range(3):
            self.step()

    def step(self, batch: torch.Tensor | None = None) -> torch.Tensor:
        loss = self.model(self.batch if batch is None else batch).square().mean()
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.detach()  # type: ignore[no-any-return]


@contextmanager
def timed(case: str, fixed: bool) -> Iterator[None]:
    variant = "fixed" if fixed else "slow"
    torch.cuda.synchronize()
    start = time.perf_counter()
    with torch.cuda.nvtx.range(f"{case}.{variant}"):
        yield
        torch.cuda.synchronize()
    print(f"{case} {variant}: {(time.perf_counter() - start) * 1e3:.2f} ms", flush=True)


def item(fixed: bool) -> None:
    """A running total that is kept on the CPU."""
    weights = torch.randn(2048, 2048, device="cuda", dtype=torch.bfloat16)
    batch = torch.randn(6144, 2048, device="cuda", dtype=torch.bfloat16)
    total = (batch @ weights).amax() + (batch @ weights).amax()
    seen = total.item()
    with timed("item", fixed):
        for _ in range(300):
            score = (batch @ weights).amax()
            if fixed:
                total += score
            else:
                seen += score.item()


class SlowSamples(Dataset[torch.Tensor]):
    def __len__(self) -> int:
        return 8 * 56

    def __getitem__(self, index: int) -> torch.Tensor:
        checksum = 0
        for value in range(20_000):
            checksum += value * index
        return torch.full((4096,), checksum % 7, dtype=torch.bfloat16)


def loader(fixed: bool) -> None:
    """One loader worker, or eight, for samples that are slow to decode."""
    trainer = Trainer(4096, 4, 4096)
    batches = iter(DataLoader(SlowSamples(), 8, num_workers=8 if fixed else 1, pin_memory=True))

    def train() -> None:
        trainer.batch[:8].copy_(next(batches), non_blocking=True)
        trainer.step()

    for _ in range(16):
        train()
    with timed("loader", fixed):
        for _ in range(39):
            train()


def unpinned(fixed: bool) -> None:
    """Batches that come from ordinary memory."""
    trainer = Trainer(4096, 4, 4096)
    batch = torch.randn(4096, 4096, dtype=torch.bfloat16)
    batch = batch.pin_memory() if fixed else batch
    trainer.step(batch.cuda())
    with timed("unpinned", fixed):
        for _ in range(25):
            trainer.step(batch.cuda(non_blocking=fixed))


def fp32(fixed: bool) -> None:
    """Products in full single precision, which leaves the tensor cores unused."""
    torch.set_float32_matmul_precision("high" if fixed else "highest")
    trainer = Trainer(4096, 2, 4096, torch.float32)
    with timed("fp32", fixed):
        for _ in range(8):
            trainer.step()


def healthy(fixed: bool) -> None:
    """A model that keeps the GPU busy. There is nothing to fix."""
    trainer = Trainer(8192, 3, 8192)
    with timed("healthy", fixed):
        for _ in range(10):
            trainer.step()


def eager(fixed: bool) -> None:
    """A deep, narrow model, run operator by operator or as a graph."""
    trainer = Trainer(256, 16, 64)
    graph = torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
    with torch.no_grad():
        with torch.cuda.graph(graph):
            trainer.model(trainer.batch)
        graph.replay()  # type: ignore[no-untyped-call]
        with timed("eager", fixed):
            for _ in range(60):
                if fixed:
                    graph.replay()  # type: ignore[no-untyped-call]
                else:
                    trainer.model(trainer.batch)


def garbage(fixed: bool) -> None:
    """A collection in every tenth step, over all the objects that start-up made."""
    trainer = Trainer(4096, 4, 4096)
    if fixed:
        gc.freeze()
    with timed("garbage", fixed):
        for step in range(40):
            trainer.step()
            if step % 10 == 5:
                gc.collect()
    gc.unfreeze()


def gil(fixed: bool) -> None:
    """A thread that runs Python beside the training loop."""
    trainer = Trainer(4096, 2, 8192)
    done = threading.Event()

    def summarize_logs() -> None:
        while not done.is_set() and not fixed:
            sum(value * value for value in range(1000))

    thread = threading.Thread(target=summarize_logs)
    thread.start()
    with timed("gil", fixed):
        for _ in range(10):
            trainer.step()
    done.set()
    thread.join()


def shapes(fixed: bool) -> None:
    """A Triton kernel that is compiled again for each length of its input."""
    import triton
    import triton.language as tl

    @triton.jit  # type: ignore[untyped-decorator]
    def scale(values, size, limit: tl.constexpr):  # type: ignore[no-untyped-def]
        offsets = tl.program_id(0) * 1024 + tl.arange(0, 1024)
        inside = (offsets < size) & (offsets < limit)
        tl.store(values + offsets, tl.load(values + offsets, inside) * 0.5, inside)

    trainer = Trainer(4096, 4, 8192)
    values = torch.ones(1 << 20, device="cuda")
    unseen = time.time_ns() % 50_000  # So that no cache on disk has these variants.
    scale[(1024,)](values, len(values), len(values))
    with timed("shapes", fixed):
        for step in range(40):
            size = len(values) - 16 * (unseen + step // 10)
            scale[(1024,)](values, size, len(values) if fixed else size)
            trainer.step()


CASES = [item, loader, unpinned, fp32, healthy, eager, garbage, gil, shapes]
VARIANTS = {"slow": [False], "fixed": [True], "both": [False, True]}


def main(wanted: str = "", variant: str = "slow") -> None:
    cases = [case for case in CASES if wanted in (case.__name__, "all")]
    if not cases or variant not in VARIANTS:
        sys.exit(f"{__doc__}\ncases: {', '.join(case.__name__ for case in CASES)}")
    for case in cases:
        for fixed in VARIANTS[variant]:
            case(fixed)


if __name__ == "__main__":
    main(*sys.argv[1:3])
