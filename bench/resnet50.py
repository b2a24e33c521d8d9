"""Trains ResNet-50 on the GPU from a hand-written data set with timm's recipe, by each loader."""

import argparse
import itertools
import statistics
import sys
from pathlib import Path

import torch

import recipes
from headrace.plugin.pytorch import DataLoader
from resnet18 import BATCH, rate

TARGET = 0.93


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=4, help="for each run")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    dataset = recipes.Photos(options.photos, recipes.timm(), 1000 * BATCH)
    common = {"batch_size": BATCH, "shuffle": True, "num_workers": options.workers}
    form = {"dtype": torch.bfloat16, "memory_format": torch.channels_last}
    batches = iter(DataLoader(dataset, device="cuda", **common, **form))
    sources = [itertools.repeat(next(batches)), batches]
    rounds = [
        [rate(source, True, options.seconds, "resnet50") for source in sources]
        for _ in range(options.rounds)
    ]
    held, ours = map(statistics.median, zip(*rounds, strict=True))
    del batches, sources
    plain = torch.utils.data.DataLoader(dataset, pin_memory=True, **common)
    theirs = rate(iter(plain), True, options.seconds, "resnet50")
    for name, images in (("held", held), ("Headrace", ours), ("PyTorch", theirs)):
        print(f"{name:10}{images:8,.0f} images/s ({images / held:.1%})")
    return 0 if ours / held >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
