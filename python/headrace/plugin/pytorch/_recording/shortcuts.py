"""Quicker ways through the random choices of torchvision's commonest transforms.

Once the pixels are gone, most of a sample's time goes into tensors of one random number. These draw
the same numbers into a tensor that they keep. Each is used only after it has given the results of
the installed torchvision, and has left the generator in the same state.
"""

from __future__ import annotations

import functools
import math
import sys
import threading
from collections.abc import Callable
from typing import Any

import torch
from PIL import Image

from .filters import single
from .hooks import Plan, replacement
from .images import RecordedImage

_TRANSFORMS = "torchvision.transforms.transforms"
_TRIALS, _CROP_ATTEMPTS = 12, 10
_single = functools.lru_cache(64)(single)


class _Scratch(threading.local):
    def __init__(self) -> None:
        with torch.inference_mode(False):
            self.real = torch.empty(1, dtype=torch.float32, device="cpu")
            self.whole = torch.empty(1, dtype=torch.int64, device="cpu")


_scratch = _Scratch()


def _agrees(make_cases: Callable[[Any, Any], Any], original: Plan, quicker: Plan) -> bool:
    image = Image.frombytes("RGB", (12, 9), bytes(7 * k % 256 for k in range(12 * 9 * 3)))
    cases, start = make_cases(sys.modules[_TRANSFORMS], image), torch.get_rng_state()
    outcomes = []
    for function in (original, quicker):
        try:
            results = [function(*arguments) for arguments in cases * _TRIALS]
            outcomes.append((results, torch.get_rng_state().tolist()))
        finally:
            torch.set_rng_state(start)
    return outcomes[0] == outcomes[1]


def _instead_of(
    name: str, make_cases: Callable[[Any, Any], Any], at: int = 1
) -> Callable[[Plan], Plan]:
    """`make_cases` takes the module and an image, and gives lists of arguments to try."""

    def applies(arguments: tuple[Any, ...]) -> bool:
        is_recorded = len(arguments) > at and isinstance(arguments[at], RecordedImage)
        return is_recorded and torch.get_default_dtype() is torch.float32

    return replacement(_TRANSFORMS, name, applies, functools.partial(_agrees, make_cases))


def _functional() -> Any:
    return sys.modules[_TRANSFORMS].F


@_instead_of("RandomHorizontalFlip.forward", lambda t, image: [(t.RandomHorizontalFlip(), image)])
def _flip(transform: Any, img: Any) -> Any:
    is_chosen = _scratch.real.uniform_().item() < _single(transform.p)
    return _functional().hflip(img) if is_chosen else img


@_instead_of("RandomGrayscale.forward", lambda t, image: [(t.RandomGrayscale(0.5), image)])
def _make_gray(transform: Any, img: Any) -> Any:
    if _scratch.real.uniform_().item() < _single(transform.p):
        return _functional().rgb_to_grayscale(img, len(img.getbands()))
    return img


@_instead_of("RandomApply.forward", lambda t, image: [(t.RandomApply([id, hex], 0.5), image)])
def _apply(transform: Any, img: Any) -> Any:
    if _scratch.real.uniform_().item() <= _single(transform.p):
        for step in transform.transforms:
            img = step(img)
    return img


def _jitter_cases(t: Any, image: Any) -> Any:
    return [(t.ColorJitter(0.4, 0.3, 0.2, 0.1), image), (t.ColorJitter(0, 0.9), image)]


@_instead_of("ColorJitter.forward", _jitter_cases)
def _jitter(transform: Any, img: Any) -> Any:
    ranges = (transform.brightness, transform.contrast, transform.saturation, transform.hue)
    module, draw = sys.modules[_TRANSFORMS], _scratch.real.uniform_
    if transform.get_params is module.ColorJitter.get_params is _draws_of_jitter(module):
        order = torch.randperm(4)
        amounts = [bounds and draw(bounds[0], bounds[1]).item() for bounds in ranges]
    else:
        order, *amounts = transform.get_params(*ranges)
    steps = module.F.F_pil
    changes = (
        steps.adjust_brightness,
        steps.adjust_contrast,
        steps.adjust_saturation,
        steps.adjust_hue,
    )
    for number in torch.as_tensor(order).tolist():
        if amounts[number] is not None:
            img = changes[number](img, amounts[number])
    return img


@functools.cache
def _draws_of_jitter(module: Any) -> Any:
    """The function that was there when `_jitter` was tried."""
    return module.ColorJitter.get_params


@functools.lru_cache(64)
def _logarithms(ratios: tuple[float, ...]) -> Any:
    return torch.tensor(ratios, device="cpu").log().tolist()


def _crop_cases(t: Any, image: Any) -> Any:
    return [(image, (0.08, 1), (0.75, 1.3)), (image, (1, 2), (2, 3)), (image, (1, 2), (0.1, 0.3))]


@_instead_of("RandomResizedCrop.get_params", _crop_cases, at=0)
def _choose_window(img: Any, scale: Any, ratio: Any) -> tuple[int, int, int, int]:
    (width, height), logarithms = img.size, _logarithms(tuple(ratio))
    draw, draw_whole = _scratch.real.uniform_, _scratch.whole.random_
    for _ in range(_CROP_ATTEMPTS):
        pixels = height * width * draw(scale[0], scale[1]).item()
        shape = draw(logarithms[0], logarithms[1]).exp_().item()
        columns, rows = round(math.sqrt(pixels * shape)), round(math.sqrt(pixels / shape))
        if 0 < columns <= width and 0 < rows <= height:
            top = draw_whole(0, height - rows + 1).item()
            return top, draw_whole(0, width - columns + 1).item(), rows, columns
    rows = round(width / min(ratio)) if width / height < min(ratio) else height
    columns = round(height * max(ratio)) if width / height > max(ratio) else width
    return (height - rows) // 2, (width - columns) // 2, rows, columns
