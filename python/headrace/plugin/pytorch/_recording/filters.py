"""The filters of ImageFilter as steps."""

from __future__ import annotations

import copy
import math
import struct
from typing import Any

import numpy as np
from PIL import ImageFilter

from . import steps
from .steps import Kind, Step
from .watching import require

_MOST_RADIUS, _GAUSSIAN_SWEEPS = 127, 3
_FLOAT = struct.Struct("f")


def single(value: float) -> float:
    """Rounds as C does, when it stores a float."""
    return float(_FLOAT.unpack(_FLOAT.pack(value))[0])


def _box_radius(sigma: float) -> float:
    """The radius of the box blurs that make up a Gaussian one, with Pillow's roundings."""
    sigma = single(sigma)
    variance = single(single(sigma * sigma) / _GAUSSIAN_SWEEPS)
    whole = math.floor((single(math.sqrt(12 * variance + 1)) - 1) / 2)
    part = single((2 * whole + 1) * single(whole * (whole + 1) - single(3 * variance)))
    return single(whole + single(part / single(6 * single(variance - (whole + 1) ** 2))))


def _blur(step: Step, radius: Any, is_gaussian: bool) -> Step:
    radii = [radius, radius] if isinstance(radius, int | float) else [*radius]
    require(len(radii) == 2 and min(radii) >= 0)
    radii = [*map(_box_radius if is_gaussian else single, radii)]
    require(all(0 <= radius <= _MOST_RADIUS for radius in radii))
    sweeps = _GAUSSIAN_SWEEPS if is_gaussian else 1
    return steps.keeping_shape(Kind.BOX_BLUR, step, (*radii, sweeps), way=sweeps)


def step_for(step: Step, filter: Any) -> tuple[Step, Any]:
    """Also gives a copy of the filter, since a data set may change its own for the next sample."""
    filter = filter() if isinstance(filter, type) else copy.copy(filter)
    method = type(filter).filter
    if method is ImageFilter.UnsharpMask.filter:
        require(isinstance(filter.percent, int) and isinstance(filter.threshold, int))
        blurred = _blur(step, float(filter.radius), True)
        return steps.combine(Kind.UNSHARP, step, blurred, filter.percent, filter.threshold), filter
    if method in (ImageFilter.GaussianBlur.filter, ImageFilter.BoxBlur.filter):
        filter.radius = copy.copy(filter.radius)
        return _blur(step, filter.radius, method is ImageFilter.GaussianBlur.filter), filter
    require(method is ImageFilter.BuiltinFilter.filter)
    size, scale, offset, weights = filter.filterargs
    filter.filterargs = (size, scale, offset, tuple(weights))
    require(tuple(size) in ((3, 3), (5, 5)) and len(weights) == size[0] ** 2 and scale)
    data = (np.float32(weights) / np.float32(scale)).tobytes()
    return steps.keeping_shape(Kind.FILTER, step, (float(offset),), data, size[0]), filter
