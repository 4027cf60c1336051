"""Trains ResNet-50 on made-up JPEG files, as a first script would. Each option is a fix that
`warpglass diagnose` advises at some point. It prints the time of one step.
"""

import argparse
import io
import time

import torch
import torchvision
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

BATCH = 64
WARM_UP_STEPS = 5


class Photos(Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, count: int):
        self.count = count
        file = io.BytesIO()
        Image.effect_mandelbrot((320, 256), (-2, -1, 1, 1), 50).convert("RGB").save(file, "JPEG")
        self.jpeg = file.getvalue()
        self.augment = transforms.Compose(
            [transforms.RandomCrop(224), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
        )

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self.augment(Image.open(io.BytesIO(self.jpeg))), index % 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--pinned", action="store_true")
    parser.add_argument("--loss-at-end", action="store_true")
    parser.add_argument("--autocast", action="store_true")
    parser.add_argument("--channels-last", action="store_true")
    options = parser.parse_args()

    layout = torch.channels_last if options.channels_last else torch.contiguous_format
    model = torchvision.models.resnet50().to("cuda", memory_format=layout)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    photos = Photos(BATCH * (WARM_UP_STEPS + options.steps))
    loader = DataLoader(photos, BATCH, num_workers=options.workers, pin_memory=options.pinned)

    total = 0.0
    for step, (images, labels) in enumerate(loader):
        if step == WARM_UP_STEPS:
            torch.cuda.synchronize()
            start = time.perf_counter()
        images = images.to("cuda", non_blocking=options.pinned).contiguous(memory_format=layout)
        labels = labels.to("cuda", non_blocking=options.pinned)
        with torch.autocast("cuda", torch.bfloat16, enabled=options.autocast):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        total += loss.detach() if options.loss_at_end else loss.item()  # type: ignore[assignment]
        if step == len(loader) - 1:
            torch.cuda.synchronize()
            step_ms = (time.perf_counter() - start) * 1e3 / options.steps
    print(f"loss {float(total) / len(loader):.2f}, step: {step_ms:.2f} ms")


if __name__ == "__main__":
    main()
