"""Data sets that are unlike ImageNet, made from its photos."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

Files = Iterator[tuple[Image.Image, dict[str, Any]]]  # each with its options for saving


def _enlarged(photo: Image.Image, size: tuple[int, int]) -> Image.Image:
    """With grain, or it would compress far better than a camera's photo does."""
    grain = np.random.default_rng(0).integers(0, 12, (size[1], size[0], 1), np.uint8)
    return Image.fromarray(np.minimum(photo.resize(size), 244) + grain)


def _subsampled(photos: Iterator[Image.Image], batch: int) -> Files:
    return ((photo, {}) for photo in itertools.islice(photos, 250))


def _large(photos: Iterator[Image.Image], batch: int) -> Files:
    return ((_enlarged(photo, (4000, 3000)), {}) for photo in itertools.islice(photos, 12))


def _thumbnails(photos: Iterator[Image.Image], batch: int) -> Files:
    return ((photo.resize((64, 64)), {}) for photo in itertools.islice(photos, 250))


def _flat(photos: Iterator[Image.Image], batch: int) -> Files:
    for photo in itertools.islice(photos, 250):
        yield photo.resize((1, 1)).resize(photo.size), {}


def _progressive(photos: Iterator[Image.Image], batch: int) -> Files:
    for index, photo in enumerate(itertools.islice(photos, 250)):
        yield photo, {"subsampling": 0, "optimize": True, "progressive": index % 5 == 0}


def _one_huge(photos: Iterator[Image.Image], batch: int) -> Files:
    """An epoch is one batch."""
    yield _enlarged(next(photos), (8000, 6000)), {}
    yield from ((photo, {"subsampling": 0}) for photo in itertools.islice(photos, batch - 1))


SETS: dict[str, Callable[[Iterator[Image.Image], int], Files]] = {
    "420": _subsampled,
    "12-megapixel": _large,
    "thumbnails": _thumbnails,
    "flat": _flat,
    "progressive": _progressive,
    "one-huge": _one_huge,
}


def make(name: str, photos: list[Path], batch: int, folder: Path) -> Path:
    """Files are 4:2:0 at quality 90, unless their set says otherwise."""
    (folder / name / "class").mkdir(parents=True)
    opened = (Image.open(path).convert("RGB") for path in itertools.cycle(photos))
    for index, (image, options) in enumerate(SETS[name](opened, batch)):
        image.save(folder / name / "class" / f"{index}.jpg", quality=90, **options)
    return folder / name
