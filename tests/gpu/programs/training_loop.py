"""Trains a transformer layer without pause, until its standard input ends."""

import select
import sys

import torch

model = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(4, 128, 256, device="cuda")


def step():
    with torch.cuda.nvtx.range("step"):
        model(batch).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        torch.cuda.synchronize()


for _ in range(3):
    step()
print("ready", flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    step()
