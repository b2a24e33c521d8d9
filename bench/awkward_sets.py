"""Data sets that are unlike ImageNet, made from its photos."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

Files = Iterator[tuple[Image.Image, dict[str, Any]]]  # each with its options for saving
Maker = Callable[[Iterator[Image.Image], int], Files]


def _enlarged(photo: Image.Image, size: tuple[int, int], grain: int = 12) -> Image.Image:
    """With grain, or it would compress far better than a camera's photo does."""
    noise = np.random.default_rng(0).integers(0, grain, (size[1], size[0], 1), np.uint8)
    return Image.fromarray(np.minimum(photo.resize(size), 256 - grain) + noise)


def _saved_as(format: str, **options: Any) -> Maker:
    options["format"] = format
    return lambda photos, batch: ((photo, options) for photo in itertools.islice(photos, 250))


def _large(photos: Iterator[Image.Image], batch: int) -> Files:
    return ((_enlarged(photo, (4000, 3000)), {}) for photo in itertools.islice(photos, 12))


def _thumbnails(photos: Iterator[Image.Image], batch: int) -> Files:
    return ((photo.resize((64, 64)), {}) for photo in itertools.islice(photos, 250))


def _flat(photos: Iterator[Image.Image], batch: int) -> Files:
    for photo in itertools.islice(photos, 250):
        yield photo.resize((1, 1)).resize(photo.size), {}


def _some_progressive(photos: Iterator[Image.Image], batch: int) -> Files:
    for index, photo in enumerate(itertools.islice(photos, 250)):
        yield photo, {"subsampling": 0, "optimize": True, "progressive": index % 5 == 0}


def _one_huge(photos: Iterator[Image.Image], batch: int) -> Files:
    """An epoch is one batch."""
    yield _enlarged(next(photos), (8000, 6000)), {}
    yield from ((photo, {"subsampling": 0}) for photo in itertools.islice(photos, batch - 1))


def _scenes_with_masks(photos: Iterator[Image.Image], batch: int) -> Files:
    """As in Cityscapes, each image is followed by a gray mask that has large areas of a class."""
    size = (2048, 1024)
    for photo in itertools.islice(photos, 24):
        yield _enlarged(photo, size, grain=4), {"format": "PNG"}
        shapes = photo.convert("L").resize((32, 16)).resize(size, Image.Resampling.BICUBIC)
        yield shapes.point(lambda level: level // 14), {"format": "PNG"}


SETS: dict[str, Maker] = {
    "420": _saved_as("JPEG"),
    "12-megapixel": _large,
    "thumbnails": _thumbnails,
    "flat": _flat,
    "some-progressive": _some_progressive,
    "one-huge": _one_huge,
    "png": _saved_as("PNG"),
    "progressive": _saved_as("JPEG", progressive=True),
    "webp": _saved_as("WEBP"),
    "masks": _scenes_with_masks,
}


def make(name: str, photos: list[Path], batch: int, folder: Path) -> Path:
    """Files are 4:2:0 JPEGs at quality 90, unless their set says otherwise."""
    (folder / name / "class").mkdir(parents=True)
    opened = (Image.open(path).convert("RGB") for path in itertools.cycle(photos))

    def save(index: int, file: tuple[Image.Image, dict[str, Any]]) -> None:
        image, options = file
        suffix = options.get("format", "JPEG").lower()
        image.save(folder / name / "class" / f"{index:04}.{suffix}", quality=90, **options)

    with ThreadPoolExecutor() as threads:
        list(threads.map(save, itertools.count(), SETS[name](opened, batch)))
    return folder / name
