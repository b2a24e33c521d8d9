"""The workloads as torchvision's and OpenCV's users write them."""

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from workloads import MEAN, STD, Step, list_photos


def _on_threads(work: Callable[[Any], Any], items: list[Any], threads: int) -> Step:
    pool = ThreadPoolExecutor(threads)
    parts = [items[first::threads] for first in range(threads)]
    return lambda: list(pool.map(lambda part: [work(item) for item in part], parts))


def _first_photos(photos: Path, count: int) -> list[str]:
    return [str(path) for path in itertools.islice(itertools.cycle(list_photos(photos)), count)]


def opencv(name: str, photos: Path, gpu: bool, batch_size: int, workers: int) -> Step:
    import cv2

    cv2.setNumThreads(1)
    images = [cv2.imread(path) for path in _first_photos(photos, batch_size)]
    return _on_threads(
        lambda image: cv2.resize(image, (224, 224), interpolation=cv2.INTER_AREA), images, workers
    )


class _Transformed:
    def __init__(self, items: Any, transform: Callable[[Any], Any]) -> None:
        self.items, self.transform = items, transform

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> Any:
        return self.transform(self.items[index])


def torchvision(name: str, photos: Path, gpu: bool, batch_size: int, workers: int) -> Step:
    import torch
    from torchvision import io
    from torchvision.transforms import v2

    def decode(path: Any) -> Any:
        return io.decode_image(io.read_file(str(path)), io.ImageReadMode.RGB)

    if name == "resize":  # with the channels last, which is its fast path
        torch.set_num_threads(1)
        images = [decode(path)[None] for path in _first_photos(photos, batch_size)]
        images = [image.contiguous(memory_format=torch.channels_last) for image in images]
        return _on_threads(v2.Resize((224, 224)), images, workers)

    items: Any = list_photos(photos)
    ending = [v2.ToDtype(torch.float32), v2.Normalize(MEAN, STD, True)]
    if name == "train":
        steps = [decode, v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), *ending]
    elif name == "val":
        steps = [decode, v2.Resize(256), v2.CenterCrop(224), *ending]
    else:
        noise = np.random.default_rng(0).integers(0, 256, (batch_size, 96, 96, 3), np.uint8)
        items = torch.from_numpy(noise).permute(0, 3, 1, 2)
        steps = [v2.RandomResizedCrop(96), v2.RandomHorizontalFlip()]
        steps += [v2.ColorJitter(0.4, 0.4, 0.4, 0.1), v2.Grayscale(), v2.GaussianBlur(9), ending[0]]
    dataset = _Transformed(items, v2.Compose(steps))
    sampler = torch.utils.data.RandomSampler(dataset, num_samples=10**7)
    batches = iter(
        torch.utils.data.DataLoader(
            dataset, batch_size, sampler=sampler, num_workers=workers, pin_memory=gpu
        )
    )
    return lambda: next(batches).to("cuda" if gpu else "cpu", non_blocking=True)


def held_batch(name: str, photos: Path, gpu: bool, batch_size: int, workers: int) -> Step:
    """The model's rate with no loader at all."""
    from training import on_held_batch

    return on_held_batch(name.removeprefix("step-"), gpu, batch_size)


MAKERS = {"torchvision": torchvision, "cv2": opencv, "torch": held_batch}
