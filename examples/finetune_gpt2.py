"""Fine-tunes GPT-2 on random tokens, as a first script would. Each option is a fix that
`warpglass diagnose` advises at some point. It prints the time of one step.
"""

import argparse
import time

import torch
from torch.utils.data import DataLoader, Dataset
from transformers import GPT2Config, GPT2LMHeadModel

BATCH = 8
LENGTH = 512
VOCABULARY = 50257
WARM_UP_STEPS = 10
STEPS = 30


class Text(Dataset[torch.Tensor]):
    def __init__(self, count: int):
        self.tokens = torch.randint(0, VOCABULARY, (count, LENGTH)).tolist()

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, index: int) -> torch.Tensor:
        return torch.tensor(self.tokens[index])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tf32", action="store_true")
    parser.add_argument("--norm-on-gpu", action="store_true")
    parser.add_argument("--autocast", action="store_true")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--pad", action="store_true")
    parser.add_argument("--fused", action="store_true")
    options = parser.parse_args()

    torch.set_float32_matmul_precision("high" if options.tf32 else "highest")
    config = GPT2Config(vocab_size=VOCABULARY + (-VOCABULARY % 64 if options.pad else 0))
    model = GPT2LMHeadModel(config).cuda()
    forward = torch.compile(model, mode="reduce-overhead") if options.compile else model
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5, fused=options.fused or None)
    loader = DataLoader(Text(BATCH * (WARM_UP_STEPS + STEPS)), BATCH, shuffle=True)

    for step, batch in enumerate(loader):
        if step == WARM_UP_STEPS:
            torch.cuda.synchronize()
            start = time.perf_counter()
        batch = batch.cuda()
        with torch.autocast("cuda", torch.bfloat16, enabled=options.autocast):
            loss = forward(batch, labels=batch).loss
        optimizer.zero_grad()
        loss.backward()
        norms = (weights.grad.norm() for weights in model.parameters())
        norm = sum((each if options.norm_on_gpu else each.item()) ** 2 for each in norms) ** 0.5
        optimizer.step()
        if step % 20 == 0:
            print(f"step {step}: loss {loss.item():.3f}, gradient norm {norm:.2f}")
    torch.cuda.synchronize()
    print(f"step: {(time.perf_counter() - start) * 1e3 / STEPS:.2f} ms")


if __name__ == "__main__":
    main()
