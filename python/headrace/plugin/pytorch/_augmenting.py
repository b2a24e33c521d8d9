"""torchvision's warps and automatic augmentations, as nodes."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ... import fn, math, types
from ..._conditionals.runtime import switch
from ..._graph.calling import call
from ...auto_aug.augmentations import solarize
from ._images import FLOATS, Images, Unsupported, interpolation_of, is_v2

_WHITE = np.uint8(255)
_LARGE = 1 << 20  # a side, to find which magnitudes grow with the image


def _warp(transform: Any, images: Images, **arguments: Any) -> Any:
    mode, fill = interpolation_of(transform), transform.fill
    if mode not in ("nearest", "bilinear") or isinstance(fill, dict):
        raise Unsupported(
            f"{type(transform).__name__} with {transform.interpolation} and fill={fill}"
        )
    style = {"bilinear": mode == "bilinear", "pillow": images.dtype is None, "fill_values": fill}
    return call("_vision_affine", images.node, **style, **arguments)


def _uniform(bounds: Any) -> Any:
    return fn.random.uniform(range=sorted(bounds))


def _width_and_height(images: Images) -> Any:
    shape = images.node.shape()
    return shape[1::-1] if images.holds_bytes or images.layout == "HWC" else shape[:0:-1]


def random_rotation(transform: Any, images: Images) -> Images:
    if transform.expand and transform.center is not None:
        raise Unsupported("RandomRotation with both `expand` and `center`")
    images = images.exact().settled()
    node = _warp(
        transform,
        images,
        angle=-_uniform(transform.degrees),
        expand=transform.expand,
        center=transform.center,
    )
    return images.having(node, least_size=(1, 1) if transform.expand else images.least_size)


def random_affine(transform: Any, images: Images) -> Images:
    images = images.exact().settled()
    arguments = {"angle": _uniform(transform.degrees), "center": transform.center}
    if transform.translate is not None:
        shares = fn.random.uniform(shape=[2]) * list(transform.translate)
        arguments["translate"] = fn.cast(shares * _width_and_height(images), dtype=types.INT32)
    if transform.scale is not None:
        arguments["scale"] = _uniform(transform.scale)
    if transform.shear is not None:
        bounds = [*transform.shear, 0, 0]
        arguments["shear"] = fn.stack(_uniform(bounds[:2]), _uniform(bounds[2:4]))
    return images.having(_warp(transform, images, **arguments))


def random_solarize(transform: Any, images: Images) -> Images:
    images = images.exact().settled()
    node = images.node
    # An image that is left alone gets a threshold that nothing reaches.
    threshold = fn.lookup_table(
        fn.random.coin_flip(probability=transform.p),
        keys=[1],
        values=[transform.threshold],
        default_value=np.inf,
    )
    if images.dtype in FLOATS:
        return images.having((node >= threshold) * (1 - node) + (node < threshold) * node)
    return images.having(solarize.op(node, threshold))


def _truncated(node: Any) -> Any:
    return fn.cast(math.floor(node), dtype=types.UINT8)


def _auto_contrast(node: Any) -> Any:
    low, high = (reduce(node, axes=[0, 1]) for reduce in (fn.reductions.min, fn.reductions.max))
    return _truncated((node - low) * 255 / math.max(high - low, 1) + (high == low) * node)


def _sharpen(node: Any, factor: Any) -> Any:
    smooth = fn.cast(call("_vision_smooth", node), dtype=types.FLOAT)
    return _truncated(smooth + factor * (node - smooth))


@dataclasses.dataclass(frozen=True)
class _Choice:
    name: str
    magnitudes: Any  # for each bin
    per_pixel: Any  # what a side's length adds to them
    is_signed: bool


def _choices(transform: Any, bins: int) -> list[_Choice]:
    """From the transform's own tables."""

    def tables(side: int) -> dict[str, Any]:
        if is_v2(transform):
            return {
                name: (make(bins, side, side), signed)
                for name, (make, signed) in transform._AUGMENTATION_SPACE.items()
            }
        size = [] if type(transform).__name__ == "TrivialAugmentWide" else [(side, side)]
        return dict(transform._augmentation_space(bins, *size))

    def values(name: str, table: Any) -> Any:
        scale = 255 if name == "Solarize" and is_v2(transform) else 1
        return np.broadcast_to(0.0 if table is None else table.numpy(), bins) * np.float64(scale)

    large = tables(_LARGE)
    return [
        _Choice(
            name,
            values(name, table),
            (values(name, large[name][0]) - values(name, table)) / _LARGE,
            signed,
        )
        for name, (table, signed) in tables(0).items()
    ]


def _apply(transform: Any, images: Images, choice: _Choice, level: Any, sign: Any) -> Any:
    node, name = images.node, choice.name

    def look_up(values: Any) -> Any:
        return types.Constant(values)[level]

    def amount() -> Any:
        return look_up(choice.magnitudes) * sign if choice.is_signed else look_up(choice.magnitudes)

    def jitter(kind: str) -> Any:
        return call("_vision_jitter", node, pillow=images.dtype is None, **{kind: 1 + amount()})

    axis = [name[-1] == "X", name[-1] == "Y"]
    if name.startswith("Translate"):
        pixels = look_up(choice.magnitudes) + look_up(choice.per_pixel) * _width_and_height(images)
        return _warp(transform, images, translate=math.floor(pixels) * sign * axis)
    if name.startswith("Shear"):
        degrees = look_up(np.degrees(np.arctan(choice.magnitudes)))
        return _warp(transform, images, shear=degrees * sign * axis, center=[0, 0])
    makers: dict[str, Callable[[], Any]] = {
        "Identity": lambda: node,
        "Rotate": lambda: _warp(transform, images, angle=-amount()),
        "Brightness": lambda: jitter("brightness"),
        "Color": lambda: jitter("saturation"),
        "Contrast": lambda: jitter("contrast"),
        "Sharpness": lambda: _sharpen(node, 1 + amount()),
        "Posterize": lambda: (
            node & look_up((0xFF00 >> choice.magnitudes.astype(int)).astype(np.uint8))
        ),
        "Solarize": lambda: solarize.op(node, amount()),
        "AutoContrast": lambda: _auto_contrast(node),
        "Equalize": lambda: call("_vision_equalize", node),
        "Invert": lambda: node ^ _WHITE,
    }
    if name not in makers:
        raise Unsupported(f"{type(transform).__name__} with {name}")
    return makers[name]()


def _apply_one_of(
    transform: Any, images: Images, choices: list[_Choice], index: Any, level: Any
) -> Images:
    if images.dtype not in (None, torch.uint8):
        raise Unsupported(f"{type(transform).__name__} on an image of {images.dtype}")
    sign = fn.random.uniform(values=[-1, 1])
    branches = [
        functools.partial(_apply, transform, images.exact(), choice, level, sign)
        for choice in choices
    ]
    return images.having(switch(index, branches))


def _below(count: int) -> Any:
    return fn.random.uniform(values=range(count), dtype=types.INT32)


def rand_augment(transform: Any, images: Images) -> Images:
    choices = _choices(transform, transform.num_magnitude_bins)
    for _ in range(transform.num_ops):
        images = _apply_one_of(
            transform, images, choices, _below(len(choices)), transform.magnitude
        )
    return images


def trivial_augment_wide(transform: Any, images: Images) -> Images:
    bins = transform.num_magnitude_bins
    choices = _choices(transform, bins)
    return _apply_one_of(transform, images, choices, _below(len(choices)), _below(bins))


def auto_augment(transform: Any, images: Images) -> Images:
    known = {choice.name: choice for choice in _choices(transform, 10)}
    known["Identity"] = _Choice("Identity", None, None, False)
    policies = transform._policies if is_v2(transform) else transform.policies
    chosen = _below(len(policies))
    for steps in itertools.zip_longest(*policies, fillvalue=("Identity", 0, None)):
        names = list(dict.fromkeys(["Identity", *(name for name, _, _ in steps)]))
        rows = np.array(
            [(names.index(name), probability, level or 0) for name, probability, level in steps],
            float,
        )
        step = types.Constant(rows)[chosen]
        index = step[0] * fn.random.coin_flip(probability=step[1])
        images = _apply_one_of(transform, images, [known[name] for name in names], index, step[2])
    return images
