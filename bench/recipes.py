"""Hand-written data sets, as PyTorch's users have them."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageFilter
from torchvision import transforms as t

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BICUBIC = t.InterpolationMode.BICUBIC


class Photos(torch.utils.data.Dataset):
    """The photos over and over, each with the number of its folder."""

    def __init__(self, root: Path, transform: Callable[[Any], Any], samples: int) -> None:
        paths = sorted(
            path for path in root.glob("*/*") if path.suffix.lower() in (".jpg", ".jpeg")
        )
        folders = {name: n for n, name in enumerate(dict.fromkeys(path.parent for path in paths))}
        self.files = [(str(path), folders[path.parent]) for path in paths]
        self.transform, self.samples = transform, samples

    def __len__(self) -> int:
        return self.samples

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, label = self.files[index % len(self.files)]
        return self.transform(Image.open(path).convert("RGB")), label


def plain() -> Any:
    steps = [t.RandomResizedCrop(224), t.RandomHorizontalFlip()]
    return t.Compose([*steps, t.ToTensor(), t.Normalize(MEAN, STD)])


def timm() -> Any:
    from timm.data import create_transform

    return create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )


def _blur(image: Image.Image) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))


def _view(size: int, scale: tuple[float, float], blur_share: float) -> Any:
    steps = [
        t.RandomResizedCrop(size, scale, interpolation=BICUBIC),
        t.RandomHorizontalFlip(),
        t.RandomApply([t.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
        t.RandomGrayscale(0.2),
        t.RandomApply([_blur], blur_share),
    ]
    return t.Compose([*steps, t.ToTensor(), t.Normalize(MEAN, STD)])


class MultiCrop:
    """Two views of 224 pixels and eight of 96, as in DINO."""

    def __init__(self) -> None:
        large = [_view(224, (0.4, 1), blur_share) for blur_share in (1, 0.1)]
        self.views = [*large, *[_view(96, (0.05, 0.4), 0.5)] * 8]

    def __call__(self, image: Image.Image) -> list[Any]:
        return [view(image) for view in self.views]


class Arrays(Photos):
    """Like CIFAR, it holds small images in memory, which leaves nothing to accelerate."""

    def __init__(self, root: Path, samples: int) -> None:
        steps = [
            t.RandomCrop(32, 4),
            t.RandomHorizontalFlip(),
            t.ToTensor(),
            t.Normalize(MEAN, STD),
        ]
        super().__init__(root, t.Compose(steps), samples)
        self.arrays = [
            np.array(Image.open(p).convert("RGB").resize((32, 32))) for p, _ in self.files
        ]

    def __getitem__(self, index: int) -> tuple[Any, int]:
        return self.transform(Image.fromarray(self.arrays[index % len(self.arrays)])), index


class WithOpenCv(Photos):
    """OpenCV's arrays cannot be recorded."""

    def __init__(self, root: Path, samples: int) -> None:
        super().__init__(root, t.Compose([t.ToTensor(), t.Normalize(MEAN, STD)]), samples)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        import cv2

        path, label = self.files[index % len(self.files)]
        return self.transform(cv2.resize(cv2.imread(path), (224, 224))), label


RECIPES: dict[str, Callable[[Path, int], Any]] = {
    "plain": lambda root, samples: Photos(root, plain(), samples),
    "timm": lambda root, samples: Photos(root, timm(), samples),
    "multi-crop": lambda root, samples: Photos(root, MultiCrop(), samples),
    "arrays": Arrays,
    "opencv": WithOpenCv,
}
