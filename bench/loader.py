"""Compares the DataLoader's rate with the `train` graph's."""

from pathlib import Path
from typing import Any

import torch
from torchvision import datasets, transforms

import headrace
import turns
from headrace.plugin.pytorch import DataLoader
from workloads import MEAN, STD, WORKLOADS, Setup, Step, train


def training_set(photos: Path, samples: int) -> Any:
    """The photos over and over, with torchvision's usual recipe."""
    steps = [
        transforms.RandomResizedCrop(224),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
    ]
    steps.append(transforms.Normalize([m / 255 for m in MEAN], [s / 255 for s in STD]))
    folder = datasets.ImageFolder(photos, transforms.Compose(steps))
    return torch.utils.data.Subset(folder, [index % len(folder) for index in range(samples)])


def main() -> None:
    options = turns.make_parser(__doc__).parse_args()
    gpu = options.device == "gpu"
    batch = WORKLOADS["train"].gpu_batch if gpu else WORKLOADS["train"].cpu_batch
    dataset = training_set(options.photos, batch * (1000 if gpu else 200))

    def make(is_loader: bool) -> Step:
        if is_loader:
            return iter(
                DataLoader(dataset, batch, shuffle=True, device="cuda" if gpu else None)
            ).__next__
        return train(Setup(headrace, options.photos, gpu, batch, {}, {}))

    extra, error = turns.extra_time(make, options)
    share = 1 / (1 + extra)
    print(f"{share:.1%} of the graph's rate (standard error {error:.1%})")


if __name__ == "__main__":
    main()
