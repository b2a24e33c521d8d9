"""Compiling torchvision's transforms to nodes that give the same images."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ... import fn, types
from ..._conditionals.runtime import only_where
from ..._graph.calling import call
from . import _augmenting
from ._images import FLOATS, Images, Unsupported, interpolation_of, is_v2

_FILTERS = {
    "bilinear": types.INTERP_LINEAR,
    "bicubic": types.INTERP_CUBIC,
    "lanczos": types.INTERP_LANCZOS3,
}


class Views:
    """A transform that gives a list of views of an image, one from each of `transforms`.

    `DataLoader` decodes the image once for them all. PyTorch's own loader takes it too.
    """

    def __init__(self, *transforms: Callable[[Any], Any]) -> None:
        self.transforms = transforms

    def __call__(self, image: Any) -> list[Any]:
        return [transform(image) for transform in self.transforms]


def _pair(size: Any) -> tuple[int, int]:
    sides = np.ravel(size)
    return int(sides[0]), int(sides[-1])


def _resample(
    transform: Any, images: Images, least_size: tuple[int, int], **arguments: Any
) -> Images:
    mode = interpolation_of(transform)
    antialias = images.dtype is None or bool(transform.antialias)
    if mode not in _FILTERS or (mode != "bilinear" and not antialias):
        lacking = " and no antialiasing" if mode in _FILTERS else ""
        raise Unsupported(f"{type(transform).__name__} with {transform.interpolation}{lacking}")
    # A sharp filter overshoots. Pillow and v2 clamp bytes after each axis, and floats never are.
    is_sharp = mode != "bilinear"
    images = images.settled() if is_sharp else images.exact()
    like_pillow = images.dtype is None or (images.dtype == torch.uint8 and is_v2(transform))
    filtering = {
        "interp_type": _FILTERS[mode],
        "antialias": antialias,
        "exact": is_sharp and like_pillow,
    }
    node = call("_vision_resize", images.node, **filtering, **arguments)
    return images.having(
        node, least_size=least_size, resize=node._edge.node if images.dtype is None else None
    )


def _resize(transform: Any, images: Images) -> Images:
    least_size = (1, 1) if transform.max_size else _pair(transform.size)
    return _resample(
        transform, images, least_size, size=transform.size, max_size=transform.max_size
    )


def _random_resized_crop(transform: Any, images: Images) -> Images:
    window = {"random_area": transform.scale, "random_aspect_ratio": transform.ratio}
    return _resample(transform, images, _pair(transform.size), size=_pair(transform.size), **window)


def _crop(images: Images, size: tuple[int, int], pads: bool, **arguments: Any) -> Images:
    pads = pads and bool(np.less(images.least_size, size).any())
    if pads or arguments.get("padding"):
        images = images.settled()
    return images.having(
        call("_vision_crop", images.node, size=size, pad_if_needed=pads, **arguments),
        least_size=size,
    )


def _center_crop(transform: Any, images: Images) -> Images:
    return _crop(images, _pair(transform.size), True)


def _random_crop(transform: Any, images: Images) -> Images:
    sides = np.resize(transform.padding or 0, 4)  # left, top, right, bottom
    if (sides.any() or transform.pad_if_needed) and (
        transform.padding_mode != "constant" or isinstance(transform.fill, dict)
    ):
        raise Unsupported("RandomCrop with padding that is not one constant")
    # v2 keeps its padding as left, right, top, bottom.
    padding = (
        sides[[2, 0, 3, 1] if is_v2(transform) else [1, 0, 3, 2]].tolist() if sides.any() else None
    )
    fill = transform.fill if padding or transform.pad_if_needed else None
    return _crop(
        images,
        _pair(transform.size),
        transform.pad_if_needed,
        random=True,
        padding=padding,
        fill_values=fill,
    )


def _flip(transform: Any, images: Images, axis: str) -> Images:
    choice = {"horizontal": 0, axis: fn.random.coin_flip(probability=transform.p)}
    return images.having(fn.flip(images.node, **choice))


def _color_jitter(transform: Any, images: Images, probability: float = 1) -> Images:
    ranges = {
        name: getattr(transform, name) for name in ("brightness", "contrast", "saturation", "hue")
    }
    images = images.exact().settled()
    return images.having(
        call(
            "_vision_jitter",
            images.node,
            pillow=images.dtype is None,
            probability=probability,
            **ranges,
        )
    )


def _gray(images: Images, channels: int, probability: float) -> Images:
    images = images.exact().settled()
    node = call(
        "_vision_gray",
        images.node,
        pillow=images.dtype is None,
        one_channel=channels == 1,
        probability=probability,
    )
    return images.having(node, channels=channels)


def _gaussian_blur(transform: Any, images: Images) -> Images:
    low, high = transform.sigma
    sigma = fn.random.uniform(range=[low, high]) if low < high else low
    images = images.exact().settled()
    return images.having(
        fn.gaussian_blur(images.node, sigma=sigma, window_size=list(transform.kernel_size)[::-1])
    )


def _random_erasing(transform: Any, images: Images) -> Images:
    has_noise = transform.value is None or isinstance(transform.value, str)
    if has_noise and images.dtype not in FLOATS:
        raise Unsupported("RandomErasing with noise in an image of bytes")
    images = images.settled()
    fill = None if has_noise else transform.value
    node = call(
        "_vision_erase",
        images.node,
        probability=transform.p,
        area=transform.scale,
        ratio=transform.ratio,
        noise=has_noise,
        fill_values=fill,
    )
    return images.having(node)


def _random_apply(transform: Any, images: Images) -> Images:
    inner = list(transform.transforms)
    if len(inner) == 1 and _rule_for(inner[0]) is _color_jitter:  # which needs no second copy
        return _color_jitter(inner[0], images, transform.p)
    images = images.settled()
    applies = fn.random.coin_flip(probability=transform.p)
    with only_where(applies):
        changed = _compose(transform, images).settled()
    if (changed.dtype, changed.channels) != (images.dtype, images.channels):
        raise Unsupported("RandomApply around a change of type or channels")
    least = tuple(np.minimum(changed.least_size, images.least_size).tolist())
    return images.having(
        call("_merge", changed.node, images.node, predicate=applies), least_size=least
    )


def _to_dtype(images: Images, dtype: Any, scales: bool) -> Images:
    if images.dtype is None or dtype == images.dtype:  # a PIL image passes through
        return images
    if not isinstance(dtype, torch.dtype) or dtype not in FLOATS:
        raise Unsupported(f"a conversion from {images.dtype} to {dtype}")
    factor = 1 / 255 if scales and images.dtype == torch.uint8 else 1
    return images.mapped(factor, 0).having(dtype=dtype)


def _to_image(transform: Any, images: Images) -> Images:
    return images.having(dtype=images.dtype or torch.uint8)


def _to_tensor(transform: Any, images: Images) -> Images:
    if images.dtype is not None:
        raise Unsupported("ToTensor after the image has become a tensor")
    return _to_dtype(_to_image(transform, images), torch.get_default_dtype(), True)


def _normalize(transform: Any, images: Images) -> Images:
    mean, std = (np.ravel(np.asarray(values, float)) for values in (transform.mean, transform.std))
    if images.dtype not in FLOATS or not std.all() or {len(mean), len(std)} - {1, images.channels}:
        raise Unsupported("a Normalize that does not fit its input")
    return images.mapped(1 / std, -mean / std)


def _compose(transform: Any, images: Images) -> Images:
    for part in transform.transforms:
        images = _rule_for(part)(part, images)
    return images


_Rule = Callable[[Any, Images], Images]
_RULES: dict[str, _Rule] = {
    "AutoAugment": _augmenting.auto_augment,
    "CenterCrop": _center_crop,
    "ColorJitter": _color_jitter,
    "Compose": _compose,
    "ConvertImageDtype": lambda t, images: _to_dtype(images, t.dtype, True),
    "GaussianBlur": _gaussian_blur,
    "Grayscale": lambda t, images: _gray(images, t.num_output_channels, 1),
    "Identity": lambda t, images: images,
    "Normalize": _normalize,
    "PILToTensor": _to_image,
    "RandAugment": _augmenting.rand_augment,
    "RandomAffine": _augmenting.random_affine,
    "RandomApply": _random_apply,
    "RandomCrop": _random_crop,
    "RandomErasing": _random_erasing,
    "RandomGrayscale": lambda t, images: _gray(images, images.channels, t.p),
    "RandomHorizontalFlip": functools.partial(_flip, axis="horizontal"),
    "RandomResizedCrop": _random_resized_crop,
    "RandomRotation": _augmenting.random_rotation,
    "RandomSolarize": _augmenting.random_solarize,
    "RandomVerticalFlip": functools.partial(_flip, axis="vertical"),
    "Resize": _resize,
    "ToDtype": lambda t, images: _to_dtype(images, t.dtype, t.scale),
    "ToImage": _to_image,
    "ToPureTensor": lambda t, images: images,
    "ToTensor": _to_tensor,
    "TrivialAugmentWide": _augmenting.trivial_augment_wide,
}


def _rule_for(transform: Any) -> _Rule:
    """A subclass may do anything, so only torchvision's own classes have rules."""
    kind = type(transform)
    if kind.__module__.startswith("torchvision.transforms.") and kind.__name__ in _RULES:
        return _RULES[kind.__name__]
    raise Unsupported(f"the transform {getattr(transform, '__qualname__', kind.__name__)}")


def compile_transform(transform: Any, images: Images, dtype: Any) -> Any:
    """The result's node, or a list of results for `Views`. `dtype` replaces a floating type."""
    is_chain = (
        transform is not None and type(transform).__name__ == "Compose" and _rule_for(transform)
    )
    parts = list(transform.transforms) if is_chain else [transform] * (transform is not None)
    views = parts.pop() if parts and type(parts[-1]) is Views else None
    for part in parts:
        images = _rule_for(part)(part, images)
    if views:
        return [compile_transform(view, images, dtype) for view in views.transforms]
    if images.dtype is None:
        raise Unsupported("a transform that does not end in a tensor")
    return images.stored(dtype if dtype and images.dtype in FLOATS else images.dtype)
