"""What the three methods share: their augmentations' ranges, and their random draws."""

from collections.abc import Sequence
from typing import Any

from .. import fn, types
from . import augmentations as a
from .core._augmentation import Augmentation


def derived_seed(seed: int | None, purpose: int) -> int | None:
    """Derives a seed for each generator, since those with the same seed draw the same numbers."""
    return None if seed is None or seed < 0 else seed + (purpose << 40)


def draw_below(count: int, seed: int | None) -> Any:
    return fn.random.uniform(values=range(count), dtype=types.INT32, seed=seed)


def translations(
    use_shape: bool, pixels: Any, share: Any, defaults: tuple[float, float]
) -> list[Augmentation]:
    """The farthest shift is one number, or a height and a width."""
    if (pixels if use_shape else share) is not None:
        raise ValueError(
            "`max_translate_rel` goes with `shape`, and `max_translate_abs` without it"
        )
    most = share if use_shape else pixels
    most = defaults[use_shape] if most is None else most
    height, width = most if isinstance(most, Sequence) else (most, most)
    x, y = (
        (a.translate_x, a.translate_y)
        if use_shape
        else (a.translate_x_no_shape, a.translate_y_no_shape)
    )
    return [x.augmentation((0, width)), y.augmentation((0, height))]


def turns(shear: float, degrees: float) -> list[Augmentation]:
    return [
        a.shear_x.augmentation((0, shear)),
        a.shear_y.augmentation((0, shear)),
        a.rotate.augmentation((0, degrees)),
    ]


def growing_colours(changes: tuple[float, float], least_bits: int) -> list[Augmentation]:
    """A higher bin is always a larger change."""
    enhancements = [a.brightness, a.contrast, a.color, a.sharpness]
    return [
        *(item.augmentation(changes) for item in enhancements),
        *(
            a.posterize.augmentation((8, least_bits)),
            a.solarize,
            a.equalize,
            a.auto_contrast,
            a.identity,
        ),
    ]


def original_colours() -> list[Augmentation]:
    """With the ranges of the AutoAugment paper."""
    return [
        *(
            item.augmentation((0.1, 1.9), False, None)
            for item in (a.brightness, a.contrast, a.color)
        ),
        a.sharpness.augmentation((0.1, 1.9), False, a.sharpness_kernel_shifted),
        *(a.posterize, a.solarize.augmentation((0, 256)), a.equalize, a.auto_contrast, a.identity),
    ]


def without(suite: Sequence[Augmentation], excluded: Sequence[str] | None) -> list[Augmentation]:
    names = [item.name for item in suite]
    for name in excluded or ():
        if name not in names:
            raise ValueError(f"`excluded` has {name!r}, which is not among {', '.join(names)}")
    return [item for item in suite if item.name not in (excluded or ())]


def warp_keywords(
    suite: Sequence[Augmentation], shape: Any, fill_value: Any, interp_type: Any
) -> dict[str, Any]:
    """Those that the suite takes."""
    given = {"fill_value": fill_value, "interp_type": interp_type, "shape": shape}
    return {
        name: value
        for name, value in given.items()
        if any(name in item._keywords for item in suite)
    }
