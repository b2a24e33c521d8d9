"""`train` and `val` as torchvision's users write them, on its DataLoader."""

from pathlib import Path
from typing import Any

import torch
from torchvision import datasets, io
from torchvision.transforms import v2

from workloads import MEAN, STD, Step


def _decode(path: str) -> Any:
    return io.decode_image(io.read_file(path), io.ImageReadMode.RGB)


def make(name: str, photos: Path, gpu: bool, batch_size: int, workers: int) -> Step:
    geometry = {
        "train": [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()],
        "val": [v2.Resize(256), v2.CenterCrop(224)],
    }[name]
    transform = v2.Compose([*geometry, v2.ToDtype(torch.float32), v2.Normalize(MEAN, STD, True)])
    dataset = datasets.ImageFolder(photos, transform, loader=_decode)
    sampler = torch.utils.data.RandomSampler(dataset, num_samples=10**7)
    batches = iter(
        torch.utils.data.DataLoader(
            dataset, batch_size, sampler=sampler, num_workers=workers, pin_memory=gpu
        )
    )
    return lambda: next(batches)[0].to("cuda" if gpu else "cpu", non_blocking=True)
