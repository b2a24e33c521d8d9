"""Trains ResNet-18 on the GPU from each loader, and from one batch that is held in GPU memory."""

import argparse
import itertools
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torchvision

from headrace.plugin.pytorch import DataLoader
from loader import training_set

BATCH, TARGET = 256, 0.95


def rate(batches: Iterator[Any], mixed: bool, seconds: float, name: str = "resnet18") -> float:
    layout = torch.channels_last if mixed else torch.contiguous_format
    model = torchvision.models.get_model(name).to("cuda", memory_format=layout)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9)

    def train(steps: int) -> float:
        start = time.perf_counter()
        for images, labels in itertools.islice(batches, steps):
            images = images.to("cuda", non_blocking=True, memory_format=layout)
            with torch.autocast("cuda", torch.bfloat16, mixed):
                loss = torch.nn.functional.cross_entropy(
                    model(images), labels.cuda(non_blocking=True)
                )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / steps

    train(8)
    return BATCH / train(max(int(seconds / train(4)), 8))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--threads", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=3, help="for each loader")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    dataset = training_set(options.photos, 1000 * BATCH)
    common = {"batch_size": BATCH, "shuffle": True, "num_workers": options.threads}
    shares = []
    for name, mixed in (("float32", False), ("bfloat16, channels last", True)):
        form = {"dtype": torch.bfloat16, "memory_format": torch.channels_last} if mixed else {}
        ours = DataLoader(dataset, device="cuda", **common, **form)
        theirs = torch.utils.data.DataLoader(dataset, pin_memory=True, **common)
        sources = {"held": itertools.repeat(next(iter(ours))), "Headrace": ours, "PyTorch": theirs}
        rates = {key: rate(iter(source), mixed, options.seconds) for key, source in sources.items()}
        shares.append(rates["Headrace"] / rates["held"])
        print(
            f"{name}:",
            ", ".join(f"{k} {r:,.0f} images/s ({r / rates['held']:.1%})" for k, r in rates.items()),
        )
    return 0 if min(shares) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
