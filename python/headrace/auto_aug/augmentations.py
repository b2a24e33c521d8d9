"""The usual augmentations, for HWC images and FHWC clips of uint8. Their ranges are DALI's."""

from typing import Any

import numpy as np

from .. import fn, math, types
from .._graph.calling import call
from .core import augmentation

_WHITE = np.uint8(255)


def warp_x_param(magnitude: float) -> list[float]:
    return [magnitude, 0]


def warp_y_param(magnitude: float) -> list[float]:
    return [0, magnitude]


def shift_enhance_range(magnitude: float) -> float:
    """A factor that does nothing at the magnitude 0."""
    return 1 + magnitude


def sharpness_kernel(magnitude: float) -> Any:
    """Does nothing at 0, and smooths as Pillow does at -1."""
    kernel = np.full((3, 3), -magnitude / 13, np.float32)
    kernel[1, 1] = 1 + 8 * magnitude / 13
    return kernel


def sharpness_kernel_shifted(magnitude: float) -> Any:
    """Does nothing at 1."""
    return sharpness_kernel(magnitude - 1)


def poster_mask_uint8(magnitude: float) -> Any:
    """Keeps from 1 to 8 bits."""
    return np.array(0xFF00 >> min(max(round(magnitude), 1), 8) & 0xFF, np.uint8)


def solarize_add_shift(shift: float) -> Any:
    if shift >= 128:
        raise ValueError(f"solarize_add: the shift must be below 128, not {shift}")
    return np.uint8(shift)


def _warp(data: Any, matrix: Any, fill_value: Any, interp_type: Any) -> Any:
    return fn.warp_affine(
        data, matrix, inverse_map=False, fill_value=fill_value, interp_type=interp_type
    )


def _shear(data: Any, factors: Any, fill_value: Any = 128, interp_type: Any = None) -> Any:
    return _warp(data, fn.transforms.shear(shear=factors), fill_value, interp_type)


def _translate(data: Any, pixels: Any, fill_value: Any = 128, interp_type: Any = None) -> Any:
    return _warp(data, fn.transforms.translation(offset=pixels), fill_value, interp_type)


def _translate_by_share(
    data: Any, shares: Any, shape: Any, fill_value: Any = 128, interp_type: Any = None
) -> Any:
    return _translate(data, shares * shape[1::-1], fill_value, interp_type)


def _along_x_and_y(function: Any, name: str, most: float) -> list[Any]:
    return [
        augmentation(
            function,
            mag_range=(0, most),
            randomly_negate=True,
            mag_to_param=param,
            name=f"{name}_{axis}",
        )
        for axis, param in (("x", warp_x_param), ("y", warp_y_param))
    ]


shear_x, shear_y = _along_x_and_y(_shear, "shear", 0.3)
translate_x, translate_y = _along_x_and_y(_translate_by_share, "translate", 1.0)
translate_x_no_shape, translate_y_no_shape = _along_x_and_y(_translate, "translate", 250)

_enhancement = augmentation(
    mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range
)


@augmentation(mag_range=(0, 30), randomly_negate=True)
def rotate(
    data: Any,
    degrees: Any,
    fill_value: Any = 128,
    interp_type: Any = None,
    rotate_keep_size: bool = True,
) -> Any:
    return fn.rotate(
        data,
        angle=degrees,
        keep_size=rotate_keep_size,
        fill_value=fill_value,
        interp_type=interp_type,
    )


@_enhancement
def brightness(data: Any, factor: Any) -> Any:
    return fn.brightness(data, brightness=factor)


@_enhancement
def color(data: Any, factor: Any) -> Any:
    return fn.saturation(data, saturation=factor)


@_enhancement
def contrast(data: Any, factor: Any) -> Any:
    """About the mean gray of each image or frame."""
    means = call("_image_mean", data, axis_names="HW")
    gray = call("_image_sum", means * [0.299, 0.587, 0.114])
    return fn.cast_like((data - gray) * factor + gray, data)


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=sharpness_kernel)
def sharpness(data: Any, kernel: Any) -> Any:
    return fn.filter(data, kernel)


@augmentation(mag_range=(0, 4), mag_to_param=poster_mask_uint8)
def posterize(data: Any, kept_bits: Any) -> Any:
    return data & kept_bits


@augmentation(mag_range=(256, 0))
def solarize(data: Any, threshold: Any) -> Any:
    """Inverts what is at least `threshold`."""
    return data ^ (data >= threshold) * _WHITE


@augmentation(mag_range=(0, 110), mag_to_param=solarize_add_shift)
def solarize_add(data: Any, shift: Any) -> Any:
    """Brightens what is below 128."""
    return data + (data < 128) * shift


@augmentation
def invert(data: Any, _: None) -> Any:
    return data ^ _WHITE


@augmentation
def equalize(data: Any, _: None) -> Any:
    return fn.equalize(data)


@augmentation
def auto_contrast(data: Any, _: None) -> Any:
    """Stretches each channel that is not flat from black to white."""
    low, high = (call(name, data, axis_names="HW") for name in ("_image_min", "_image_max"))
    stretched = (data - low) * (255 / math.max(high - low, 1))
    return fn.cast(stretched + (high == low) * data, dtype=types.UINT8)


@augmentation
def identity(data: Any, _: None) -> Any:
    return data
